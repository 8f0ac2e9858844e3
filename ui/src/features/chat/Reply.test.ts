import { flushSync } from 'svelte';
import { beforeEach, expect, test } from 'vitest';

import { app } from '../../bridge/app.svelte';
import type { Fix, ModelState } from '../../bridge/types';
import { failure, liveReply, loadedModel, reply, state, usage } from '../../testing/events';
import { find, settle, show, standInRust, texts } from '../../testing/page';
import Reply from './Reply.svelte';

const FIXES: Fix[] = [
  { label: 'Turn speculation off', set: { 'spec-type': 'none' }, cost: null },
  { label: 'Restart the engine', set: {}, cost: null },
];
const BUTTONS = '[data-testid=fix], [data-testid=reload]';
const CONTINUE = '[data-testid=continue]';

beforeEach(() => {
  app.receive({ type: 'state', data: state() });
  app.receive({ type: 'reply-ended', data: 2 });
});

test.each(['engine-crashed', 'engine-stalled', 'device-lost'] as const)(
  '%s offers to continue, and is history once the engine is back',
  async (code) => {
    const asked = standInRust();
    const death = failure({ code, fixes: FIXES });
    app.receive({ type: 'state', data: state({ engine: { status: 'failed', failure: death } }) });
    show(Reply, { message: reply({ finish_reason: null, failure: death }), isLast: true });
    expect(texts(BUTTONS)).toEqual(['Turn speculation off and continue', 'Restart the engine and continue']);
    expect(find(CONTINUE).disabled).toBe(true);
    find('[data-testid=reload]').click();

    app.receive({ type: 'state', data: state() });
    await settle();
    expect(texts('[data-testid=failure]')).toEqual([]);
    find('[aria-expanded=false]').click();
    find(CONTINUE).click();
    await settle();
    expect(texts(BUTTONS)).toEqual(['Turn speculation off and continue']);
    expect(asked.map(({ command }) => command)).toEqual([
      { name: 'apply_fix', args: { set: {}, retry: 2 } },
      { name: 'continue_reply', args: { message: 2 } },
    ]);
  },
);

test('a reply with no text is tried again, not continued', () => {
  const refusal = failure({ code: 'context-full', fixes: FIXES.slice(0, 1) });
  show(Reply, { message: reply({ text: '', finish_reason: null, failure: refusal }), isLast: true });
  expect(texts(`${BUTTONS}, ${CONTINUE}`)).toEqual(['Turn speculation off and try again']);
});

test.each([
  [null, true, 1],
  ['cancelled', true, 1],
  ['length', true, 1],
  ['stop', true, 0],
  ['length', false, 0],
] as const)('ended by %s, last: %s, Continue is shown %i times', (finish_reason, isLast, count) => {
  show(Reply, { message: reply({ finish_reason }), isLast });
  expect(texts(CONTINUE)).toHaveLength(count);
});

test('a continued reply keeps its text and drops its failure while the prompt is read again', () => {
  const write = (text: string, read_tokens: number) => {
    app.receive({
      type: 'reply-grew',
      data: liveReply({ text, read_tokens, usage: usage({ prompt_tokens: 90 }) }),
    });
    flushSync();
  };
  show(Reply, {
    message: reply({ finish_reason: null, failure: failure({ code: 'out-of-memory' }) }),
    isLast: true,
  });
  app.receive({ type: 'reply', data: liveReply({ text: 'Hello' }) });
  write('', 30);
  expect(texts('[data-testid=message-text], [data-testid=reading], [data-testid=failure]')).toEqual([
    'Hello',
    'Reading the prompt: 30 of 90 tokens',
  ]);
  write(' there', 90);
  expect(texts('[data-testid=reading]')).toEqual([]);
});

test("a reply that died with its engine offers the engine's fixes", () => {
  app.receive({
    type: 'state',
    data: state({ engine: { status: 'failed', failure: failure({ fixes: FIXES }) } }),
  });
  show(Reply, {
    message: reply({ finish_reason: null, failure: failure({ fixes: FIXES.slice(1) }) }),
    isLast: true,
  });
  expect(texts(BUTTONS)).toEqual(['Turn speculation off and continue', 'Restart the engine and continue']);
});

test.each<[ModelState, boolean, string]>([
  [{ status: 'loading', fraction: 0.5 }, false, 'Loading the model'],
  [{ status: 'waiting' }, false, 'Waiting for another model to make room'],
  [{ status: 'ready' }, false, 'Reading the prompt'],
  [{ status: 'ready' }, true, 'Waiting for a request that came first'],
])('a reply that waits for a model in %o, compared: %s, says so', (state, isCompared, words) => {
  app.receive({ type: 'models', data: [loadedModel({ state, is_chat_model: !isCompared })] });
  app.receive({ type: 'reply', data: liveReply({ is_waiting: true }) });
  show(Reply, { message: reply({ text: '', finish_reason: null }), isLast: true, isCompared });
  expect(texts('[data-testid=reading]')).toEqual([words]);
});
