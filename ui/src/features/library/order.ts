// Searching and sorting the library.

import type { Entry } from '../../bridge/types';
import { ABILITIES, factsOf } from './facts';

export const ORDERS = {
  name: 'By name',
  newest: 'Newest first',
  largest: 'Largest first',
  smallest: 'Smallest first',
  context: 'Longest context first',
} as const;

export type Order = keyof typeof ORDERS;

const RANKS: Record<Order, (entry: Entry) => number> = {
  name: () => 0,
  newest: (entry) => -entry.modified_seconds,
  largest: (entry) => -entry.size_bytes,
  smallest: (entry) => entry.size_bytes,
  context: (entry) => -(entry.trained_context ?? 0),
};

/** What its row shows, so that it is plain why a row was found. */
function textOf(entry: Entry): string {
  const abilities = entry.abilities.map((ability) => ABILITIES[ability].label);
  return [entry.name, ...abilities, ...factsOf(entry)].join(' ').toLowerCase();
}

/** Files that cannot be loaded come last. */
export function arranged(entries: Entry[], query: string, order: Order): Entry[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const rank = RANKS[order];
  return entries
    .filter((entry) => words.every((word) => textOf(entry).includes(word)))
    .sort(
      (a, b) =>
        Number(a.problem !== null) - Number(b.problem !== null) ||
        rank(a) - rank(b) ||
        (a.name.toLowerCase() < b.name.toLowerCase() ? -1 : 1),
    );
}
