import { expect, test } from 'vitest';

import { failure, READY, reply, usage } from '../../testing/events';
import { contextUsed, endedWithEngine, ending, figures } from './replies';

const DEATH = failure();

test('figures leave out what was not measured', () => {
  expect(figures(usage({ generated_tokens: 1, generation_seconds: 0.001 }))).toEqual(['1 token']);
  const drafted = { drafted_tokens: 100, accepted_tokens: 78, prompt_tokens: 1200, reused_tokens: 1100 };
  expect(figures(usage({ generated_tokens: 412, generation_seconds: 4, ...drafted }))).toEqual([
    '412 tokens',
    '103 tok/s',
    '1,100 reused',
    '78% of drafts kept',
  ]);
});

test('the gain is shown for a reply that drafted, and a loss as plainly', () => {
  const last = (estimated_gain: number, drafted_tokens = 10) =>
    figures(usage({ generated_tokens: 1, drafted_tokens, estimated_gain })).at(-1);
  expect([last(1.94), last(0.98), last(0.52), last(1.2, 0)]).toEqual([
    'about 1.9× as fast with drafts',
    'about the same speed with drafts',
    'about 0.5× as fast with drafts',
    '1 token',
  ]);
});

test('a reply that the model did not end says why', () => {
  expect(ending(reply())).toBeUndefined();
  expect(ending(reply({ finish_reason: 'cancelled' }))).toBe('Stopped');
  expect(ending(reply({ finish_reason: 'length' }))).toContain('limit');
  expect(ending(reply({ finish_reason: null }))).toBe('Interrupted');
  expect(ending(reply({ finish_reason: null, text: '', failure: DEATH }))).toBeUndefined();
});

test('context use comes from the last measured reply', () => {
  const measured = reply({ usage: usage({ prompt_tokens: 30, generated_tokens: 12 }) });
  expect(contextUsed({ id: 1, title: '', messages: [measured, reply()] })).toBe(42);
  expect(contextUsed({ id: 1, title: '', messages: [reply()] })).toBeUndefined();
  expect(contextUsed(null)).toBe(0);
});

test("a reply's failure stands for the engine's only when it is the same", () => {
  const cut = reply({ failure: DEATH });
  expect(endedWithEngine(cut, { status: 'failed', failure: { ...DEATH } })).toBe(true);
  expect(endedWithEngine(cut, { status: 'failed', failure: { ...DEATH, code: 'out-of-memory' } })).toBe(
    false,
  );
  expect(endedWithEngine(cut, READY)).toBe(false);
});
