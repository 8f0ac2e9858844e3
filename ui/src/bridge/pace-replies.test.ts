import { afterEach, expect, test, vi } from 'vitest';

import { usage } from '../testing/events';
import { paceReplies } from './pace-replies';

afterEach(() => vi.useRealTimers());

/** What is passed on of texts that arrive 100 ms apart. Null ends the reply. */
function passedOn(texts: (string | null)[]): (string | null)[] {
  vi.useFakeTimers();
  const seen: (string | null)[] = [];
  const receive = paceReplies((event) => event.type === 'reply' && seen.push(event.data?.text ?? null));
  for (const text of texts) {
    const data =
      text === null ? null : { chat: 1, message: 2, text, reasoning: '', read_tokens: 0, usage: usage() };
    receive({ type: 'reply', data });
    vi.advanceTimersByTime(100);
  }
  vi.runAllTimers();
  return seen;
}

test('every other event is dropped, but not the first word or the last before a pause', () => {
  expect(passedOn(['', 'a', 'ab', 'abc', 'abcd'])).toEqual(['', 'a', 'abc', 'abcd']);
});

test('a held event cannot revive a reply that has ended', () => {
  expect(passedOn(['a', 'ab', null])).toEqual(['a', null]);
});
