// What is said about a loaded model.

import type { LoadedModel, ModelState } from '../../bridge/types';
import { bytes, counted, listed, percent } from '../../components/format';

/** It has memory, or is taking it. */
export function isResident({ state }: LoadedModel): boolean {
  return state.status === 'ready' || state.status === 'loading';
}

/** Nothing is timed beside such a model. */
export function hasWork({ state, users, check }: LoadedModel): boolean {
  const isChecking = check?.stage === 'running' || check?.stage === 'searching';
  return state.status === 'loading' || users.length > 0 || isChecking;
}

const STATES: Record<ModelState['status'], string> = {
  planning: 'Planning',
  waiting: 'Waiting for room',
  loading: 'Loading',
  ready: 'Ready',
  stopping: 'Unloading',
  failed: 'Failed',
};

export function describeState({ state, users }: LoadedModel): string {
  if (state.status === 'loading') return `${STATES.loading}: ${percent(state.fraction)}`;
  return state.status === 'ready' && users.length > 0 ? 'Working' : STATES[state.status];
}

export function describeSize({ memory, context_tokens }: LoadedModel): string[] {
  return [
    ...memory.map((share) => `${bytes(share.bytes)} ${share.is_gpu ? 'on' : 'of'} ${share.label}`),
    ...(context_tokens === null ? [] : [`context of ${counted(context_tokens, 'token')}`]),
  ];
}

export function describeUse(model: LoadedModel, now = new Date()): string {
  const { users, waiting_requests: waiting, last_user, last_used_at } = model;
  const queue = waiting > 0 ? `${counted(waiting, 'request')} ${waiting === 1 ? 'is' : 'are'} waiting.` : '';
  if (users.length > 0) return `In use by ${listed(users.map(inSentence))}. ${queue}`.trim();
  if (last_user === null || last_used_at === null) return queue || 'Not used yet.';
  return `Last used by ${inSentence(last_user)} ${when(new Date(last_used_at), now)}. ${queue}`.trim();
}

/** Only Rust's own names for a user begin a sentence. A client's name has no space, and stays as it is. */
function inSentence(user: string): string {
  return user.replace(/^(This|An?) (?!\(API\))/, (word) => word.toLowerCase());
}

/** By the clock, since "a minute ago" would have to be redrawn. */
function when(time: Date, now: Date): string {
  const day = time.toDateString() === now.toDateString() ? '' : `on ${time.toDateString().slice(4, 10)} `;
  return `${day}at ${time.toTimeString().slice(0, 5)}`;
}
