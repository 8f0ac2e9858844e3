import { expect, test } from 'vitest';

import type { DevicePlan, Plan, Stage } from '../../bridge/types';
import { PLAN } from '../../testing/events';
import { verdict } from './verdict';

const GIB = 2 ** 30;

function words(
  devices: [string, number, number | null][],
  changes: Partial<Plan> = {},
  stage: Stage = 'exact',
) {
  const plans = devices.map(
    ([name, total, budget]) =>
      ({
        name,
        mapped_bytes: name === 'CPU' ? total * GIB : 0,
        total_bytes: total * GIB,
        budget_bytes: budget && budget * GIB,
      }) as DevicePlan,
  );
  return verdict({ plan: { ...PLAN, devices: plans, ...changes }, stage, failure: null });
}

test('the tightest device is named', () => {
  expect(
    words([
      ['CPU', 1, 16],
      ['CUDA0', 20, 22.5],
    ]),
  ).toEqual({ tone: 'good', text: 'Fits, with 2.5 GiB of CUDA0 to spare' });
  expect(
    words(
      [
        ['CPU', 1, 16],
        ['CUDA0', 24, 22],
      ],
      { fits: false },
      'estimated',
    )?.text,
  ).toBe('Does not fit: CUDA0 is about 2.0 GiB short');
});

test('weights beyond RAM and an unknown budget are never called a fit', () => {
  expect(words([['CPU', 20, 16]])).toEqual({ tone: 'warn', text: 'Very slow: RAM is 4.0 GiB short' });
  expect(
    words([
      ['CPU', 1, 16],
      ['Vulkan0', 4, null],
    ])?.text,
  ).toBe('Fit unknown');
});

test('an outdated plan gives no verdict', () => {
  expect(words([['CPU', 1, 16]], {}, 'outdated')?.text).toBe('Planning…');
});

test('weights that may stay on disk are not blamed for a full card', () => {
  expect(
    words(
      [
        ['CPU', 36, 16],
        ['CUDA0', 23, 22],
      ],
      { fits: false },
    )?.text,
  ).toBe('Does not fit: CUDA0 is 1.0 GiB short');
});
