import { expect, test } from 'vitest';

import { field } from '../../testing/events';
import { searchFields } from './search';

const FIELDS = [
  field('ctx-size', { label: 'Context size', flags: ['-c'] }),
  field('cache-type-k', { label: 'K cache', flags: ['-ctk'], help: 'Precision of the cached keys.' }),
  field('spec-draft-type-k', { label: 'Draft K cache', flags: ['-ctkd'] }),
];

test.each([
  ['', ['ctx-size', 'cache-type-k', 'spec-draft-type-k']],
  ['-c', ['ctx-size']],
  ['-ctk', ['cache-type-k']],
  ['-ct', ['ctx-size', 'cache-type-k', 'spec-draft-type-k']],
  ['--ctx', ['ctx-size']],
  ['--ctx-size=4096', ['ctx-size']],
  ['-ctk q8_0 -c 4096', ['ctx-size', 'cache-type-k']],
  ['ctx-size', ['ctx-size']],
  ['CACHE draft', ['spec-draft-type-k']],
  ['precision', ['cache-type-k']],
  ['--nothing', []],
])('"%s" finds %j', (query, keys) => {
  expect(searchFields(FIELDS, query).map(({ spec }) => spec.key)).toEqual(keys);
});
