import { expect, test } from 'vitest';

import type { Bar } from '../../bridge/types';
import { isOverloaded, namedModels, parts, plannedEnd, share } from './bar-parts';

const BAR: Bar = {
  name: 'Vulkan0',
  is_gpu: true,
  label: 'Card',
  total_bytes: 1000,
  used_bytes: null,
  safe_limit_bytes: 900,
  weights_bytes: 400,
  cache_bytes: 0,
  cache_filled_bytes: 0,
  compute_bytes: 0,
  draft_bytes: 0,
  overhead_bytes: null,
  measured_bytes: null,
  models: [],
  planned_bytes: null,
  staying_bytes: 0,
  warning: null,
  others_bytes: null,
  load_percent: null,
  temperature_celsius: null,
};

test('an unknown part is listed as unknown, and an absent one not at all', () => {
  expect(parts(BAR).map(({ id, bytes }) => [id, bytes])).toEqual([
    ['weights', 400],
    ['others', null],
  ]);
});

test('noise does not move a part, and none leaves the bar', () => {
  expect([5000, 5007, 5030, 20_000].map((bytes) => share(bytes, 10_000))).toEqual([
    '50%',
    '50%',
    '50.25%',
    '100%',
  ]);
  expect(share(5, 0)).toBe('0%');
});

test('only a known use can be over the line', () => {
  expect([null, 900, 901].map((used_bytes) => isOverloaded({ ...BAR, used_bytes }))).toEqual([
    false,
    false,
    true,
  ]);
});

test('other models are named while there is room, and else counted', () => {
  const models = ['a', 'b'].map((name, id) => ({ id, name, bytes: 100 }));
  expect(namedModels({ ...BAR, models }, 2)).toEqual(models);
  expect(namedModels({ ...BAR, models }, 1)).toMatchObject([{ name: '2 other models', bytes: 200 }]);
  expect(namedModels({ ...BAR, models: models.slice(1) }, -1)).toEqual(models.slice(1));
});

test('the plan ends beyond the other programs and the models that stay', () => {
  expect(plannedEnd({ ...BAR, planned_bytes: 300, staying_bytes: 20, others_bytes: 1 })).toBe(321);
});
