import { expect, test } from 'vitest';

import { cellsOf } from './cache-map';

test('a prefix that three sequences share is drawn once, and the parts add up to the context', () => {
  const sequence = { slot: 0, client: '', chat: null, shared_tokens: 200 };
  const cells = cellsOf({
    context_tokens: 1000,
    used_tokens: 360,
    slots: 8,
    sequences: [
      { ...sequence, state: 'writing', tokens: 300 },
      { ...sequence, state: 'reading', tokens: 210 },
      { ...sequence, state: 'idle', tokens: 250 },
    ],
    waiting_requests: 0,
    in_ram: { contexts: 0, tokens: 0, bytes: 0, most_bytes: 0 },
    on_disk: null,
  });
  expect(cells).toEqual({ shared: 200, running: 110, idle: 50, free: 640 });
});
