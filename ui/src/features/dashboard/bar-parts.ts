// The parts of a load bar, and how wide each is drawn.

import type { Bar, BarModel } from '../../bridge/types';
import { counted } from '../../components/format';

export interface Part {
  id: 'weights' | 'cache' | 'compute' | 'draft' | 'overhead' | 'others';
  label: string;
  help: string;
  bytes: number | null;
}

/** What the chat's model holds, in the order in which it is stacked. */
export const ENGINE_PARTS = [
  { id: 'weights', label: 'Weights', help: 'The model itself' },
  { id: 'cache', label: 'KV cache', help: 'What the model remembers of a chat' },
  { id: 'compute', label: 'Working memory', help: 'What the engine calculates in' },
  { id: 'draft', label: 'Draft', help: 'What it takes to guess ahead, for speed' },
  { id: 'overhead', label: 'Overhead', help: 'The driver and the engine itself' },
] as const;

/** What the chat's model does not hold on this device is left out. */
export function parts(bar: Bar): Part[] {
  const ours = ENGINE_PARTS.map((part) => ({ ...part, bytes: bar[`${part.id}_bytes`] }));
  const help = 'Other programs, the system and this window';
  const others: Part = { id: 'others', label: 'Others', help, bytes: bar.others_bytes };
  return [...ours.filter(({ bytes }) => bytes), ...(others.bytes === 0 ? [] : [others])];
}

/** The other models for the legend: each by its name, or all as one if there is no room for so many names. */
export function namedModels({ models, weights_bytes }: Bar, mostNames: number): BarModel[] {
  if (models.length <= Math.max(mostNames, 1)) return models;
  const name = counted(models.length, weights_bytes > 0 ? 'other model' : 'model');
  return [{ id: -1, name, bytes: models.reduce((sum, { bytes }) => sum + bytes, 0) }];
}

const STEPS_PER_PERCENT = 4;

/** A CSS percentage, in steps, so that noise in a reading repaints nothing. */
export function share(bytes: number, whole: number): string {
  const percent = whole > 0 ? Math.min(bytes / whole, 1) * 100 : 0;
  return `${Math.round(percent * STEPS_PER_PERCENT) / STEPS_PER_PERCENT}%`;
}

export function isOverloaded({ used_bytes, safe_limit_bytes }: Bar): boolean {
  return used_bytes !== null && safe_limit_bytes !== null && used_bytes > safe_limit_bytes;
}

/** Where the stack would end once the plan is loaded. */
export function plannedEnd({ planned_bytes, staying_bytes, others_bytes }: Bar): number | null {
  return planned_bytes === null ? null : planned_bytes + staying_bytes + (others_bytes ?? 0);
}
