import { expect, test } from 'vitest';

import { app } from '../../bridge/app.svelte';
import type { LoadedModel } from '../../bridge/types';
import { failure, loadedModel, state } from '../../testing/events';
import { find, settle, show, standInRust, texts } from '../../testing/page';
import { describeUse } from './loaded';
import LoadedModels from './LoadedModels.svelte';

function list(...models: Partial<LoadedModel>[]) {
  app.receive({ type: 'state', data: state() });
  app.receive({ type: 'models', data: models.map((changes, id) => loadedModel({ id, ...changes })) });
  show(LoadedModels, {});
}

test('only another model that can chat is offered for the chat, and each button names its model', async () => {
  const asked = standInRust();
  list({ is_chat_model: true, is_pinned: true }, { name: '<b>B</b>' }, { name: 'E', can_chat: false });
  expect(texts('button')).toEqual(['Unpin', 'Unload', 'Chat with it', 'Pin', 'Unload', 'Pin', 'Unload']);
  expect(texts('.name')).toEqual(['Tiny', '<b>B</b>', 'E']);
  for (const label of ['Unpin Tiny', 'Chat with it: <b>B</b>', 'Unload E']) {
    find(`[aria-label="${label}"]`).click();
    await settle();
  }
  expect(asked.map(({ command }) => command)).toEqual([
    { name: 'pin_model', args: { id: 0, is_pinned: false } },
    { name: 'chat_with', args: { id: 1 } },
    { name: 'unload_model', args: { id: 2 } },
  ]);
});

test("another model's failure is shown without its fixes, which would change the form", () => {
  const fixes = [{ label: 'Use f16', set: { 'cache-type-k': 'f16' }, cost: null }];
  list({ state: { status: 'failed', failure: failure({ fixes }) } });
  expect(texts('[data-testid=failure] p, [data-testid=fix]')).toEqual(['It was killed.']);
  expect(texts('button[aria-label$=Tiny]')).toEqual(['Dismiss']);
});

test.each<[Partial<LoadedModel>, string]>([
  [{}, 'Not used yet.'],
  [{ waiting_requests: 1 }, '1 request is waiting.'],
  [
    { users: ['This window', 'Zed (API)'], waiting_requests: 2 },
    'In use by this window and Zed (API). 2 requests are waiting.',
  ],
  [
    { last_user: 'An API client', last_used_at: +new Date(2026, 2, 14, 9, 5) },
    'Last used by an API client at 09:05.',
  ],
  [
    { last_user: 'A (API)', last_used_at: +new Date(2026, 2, 13, 9, 5) },
    'Last used by A (API) on Mar 13 at 09:05.',
  ],
])('its use is told in a sentence (case %#)', (changes, sentence) => {
  expect(describeUse(loadedModel(changes), new Date(2026, 2, 14, 12))).toBe(sentence);
});
