// A plan in a few words.

import type { DevicePlan, Planning } from '../../bridge/types';
import { bytes } from '../../components/format';

export interface Verdict {
  tone: 'good' | 'warn' | 'bad' | 'muted';
  text: string;
}

export function deviceName({ name }: { name: string }): string {
  return name === 'CPU' ? 'RAM' : name;
}

export function spare({ budget_bytes, total_bytes }: DevicePlan): number | null {
  return budget_bytes === null ? null : budget_bytes - total_bytes;
}

export function verdict({
  plan,
  stage,
  failure,
}: Pick<Planning, 'plan' | 'stage' | 'failure'>): Verdict | undefined {
  if (failure) return { tone: 'bad', text: 'Cannot be loaded' };
  if (stage === 'outdated') return { tone: 'muted', text: 'Planning…' };
  if (!plan) return undefined;
  const known = plan.devices.flatMap((device) => {
    const left = spare(device);
    // Mapped weights can stay on disk, so they are never why a plan does not fit.
    const onDisk = plan.fits ? 0 : device.mapped_bytes;
    return left === null ? [] : [{ left: left + onDisk, name: deviceName(device) }];
  });
  const [tightest] = known.sort((a, b) => a.left - b.left);
  if (!tightest || (plan.fits && known.length < plan.devices.length))
    return { tone: 'warn', text: 'Fit unknown' };
  const amount = `${stage === 'estimated' ? 'about ' : ''}${bytes(Math.abs(tightest.left))}`;
  if (!plan.fits) return { tone: 'bad', text: `Does not fit: ${tightest.name} is ${amount} short` };
  if (tightest.left < 0) return { tone: 'warn', text: `Very slow: ${tightest.name} is ${amount} short` };
  return {
    tone: plan.warnings.length > 0 ? 'warn' : 'good',
    text: `Fits, with ${amount} of ${tightest.name} to spare`,
  };
}
