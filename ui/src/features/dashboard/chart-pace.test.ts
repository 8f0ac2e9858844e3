import { expect, test } from 'vitest';

import { chartPace } from './chart-pace';

test('charts follow every change, and are drawn seldom while nothing changes', () => {
  const isDue = chartPace();
  const drawn = [1, 2, 2, 2, 2, 2, 2, 2, 3].map((cached_tokens) =>
    isDue({
      bars: [],
      cached_tokens,
      context_tokens: 8,
      cache_map: null,
      reading_ahead: null,
      tokens_per_second: null,
    }),
  );
  expect(drawn).toEqual([true, true, true, false, false, false, true, false, true]);
});

test('with reduced motion they keep to the idle pace', () => {
  const isDue = chartPace();
  const drawn = [1, 2, 3, 4, 5, 6, 7].map((cached_tokens) =>
    isDue(
      {
        bars: [],
        cached_tokens,
        context_tokens: 8,
        cache_map: null,
        reading_ahead: null,
        tokens_per_second: null,
      },
      true,
    ),
  );
  expect(drawn).toEqual([true, true, false, false, false, true, false]);
});
