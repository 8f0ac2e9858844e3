// Plans for rows. Each takes about a second, so they are made one at a time, and only for rows in sight.

import { asFailure } from '../../bridge';
import { app } from '../../bridge/app.svelte';
import type { Failure, Plan } from '../../bridge/types';
import { grouped, percent } from '../../components/format';
import { hasWork } from '../models/loaded';
import { writes } from '../plan/speed';
import { verdict, type Verdict } from '../plan/verdict';

export type Fit = { plan: Plan; failure: null } | { plan: null; failure: Failure };

/** `awaitsSpeed` is for a plan that has no speed, and was made while the devices could not be timed. */
export type RowFit = Fit & { awaitsSpeed: boolean };

const known = new Map<string, RowFit>();
let queue: Promise<unknown> = Promise.resolve();

export function forgetFits(): void {
  known.clear();
}

export function areModelsIdle(): boolean {
  return !app.models.some(hasWork);
}

/** Whether asking again would give nothing better. */
export function isSettled(fit: RowFit | undefined): boolean {
  return fit !== undefined && !(fit.awaitsSpeed && areModelsIdle());
}

export function asFit(plan: Promise<Plan>): Promise<Fit> {
  return plan.then(
    (plan) => ({ plan, failure: null }),
    (error: unknown) => ({ plan: null, failure: asFailure(error) }),
  );
}

/** Undefined if it was no longer wanted when its turn came. */
export function fitOf(
  key: string,
  ask: () => Promise<Plan>,
  isWanted: () => boolean,
): Promise<RowFit | undefined> {
  if (isSettled(known.get(key))) return Promise.resolve(known.get(key));
  const turn = queue.then(async () => {
    if (isSettled(known.get(key)) || !isWanted()) return known.get(key);
    const wasIdle = areModelsIdle();
    const answer = await asFit(ask());
    const fit = { ...answer, awaitsSpeed: answer.plan?.speed === null && !(wasIdle && areModelsIdle()) };
    if (fit.plan) known.set(key, fit);
    return fit;
  });
  queue = turn;
  return turn;
}

/** `detail` says where and how fast, or why not. */
export function describeFit(fit: Fit): Verdict & { context?: string; detail: string } {
  const { plan, failure } = fit;
  if (failure) return { tone: 'bad', text: 'Unknown whether it fits', detail: failure.message };
  const { tone, text } = verdict({ ...fit, stage: 'exact' }) ?? { tone: 'muted', text: '' };
  const [word = '', shortfall] = text.split(': ');
  if (shortfall !== undefined) return { tone, text: word, detail: shortfall };
  const weights = (devices: Plan['devices']) =>
    devices.reduce((sum, device) => sum + device.weights_bytes, 0);
  const share = weights(plan.devices.filter(({ name }) => name !== 'CPU')) / weights(plan.devices);
  const tokens = `${grouped(Number(plan.settings['ctx-size']))} tokens`;
  const place = share > 0 ? `${percent(share)} on the GPU` : 'On the CPU';
  return {
    tone,
    text: text.startsWith('Fits') ? 'Fits in memory' : text,
    context: `Chats of up to ${tokens}`,
    detail: plan.speed ? `${place}, ${writes(plan.speed)}` : place,
  };
}
