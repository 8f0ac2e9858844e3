import { expect, test } from 'vitest';

import type { Entry } from '../../bridge/types';
import { failure } from '../../testing/events';
import { arranged, type Order } from './order';

const entry = (name: string, changes: Partial<Entry>): Entry => ({
  path: `/m/${name}`,
  file: `/m/${name}`,
  other_paths: [],
  warnings: [],
  name,
  other_names: [],
  repository: null,
  sources: ['folder'],
  size_bytes: 1,
  modified_seconds: 0,
  architecture: 'llama',
  quantization: null,
  trained_context: null,
  abilities: [],
  projector: null,
  drafter: null,
  problem: null,
  ...changes,
});
const ENTRIES = [
  entry('a', { size_bytes: 9, problem: failure() }),
  entry('C', { size_bytes: 5, abilities: ['vision'], sources: ['lm-studio'] }),
  entry('b', { size_bytes: 2, trained_context: 8192, abilities: ['vision'] }),
];

test.each<[string, Order, string]>([
  ['', 'name', 'bCa'],
  ['', 'largest', 'Cba'],
  ['', 'context', 'bCa'],
  ['VISION', 'smallest', 'bC'],
  ['vision studio', 'name', 'C'],
  ['8,192', 'name', 'b'],
  ['/m/', 'name', ''],
])('“%s” by %s gives %s, with what cannot load last', (query, order, names) => {
  expect(
    arranged(ENTRIES, query, order)
      .map(({ name }) => name)
      .join(''),
  ).toBe(names);
});
