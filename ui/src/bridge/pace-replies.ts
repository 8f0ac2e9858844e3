// Thins a streaming reply's events. A frame drawn in software costs about as much as a token, however
// little changed in it, and each event holds the whole text so far, so none is lost.

import type { Event } from './types';

const MIN_GAP_MS = 160;
/** How long an event waits for a newer one to take its place. */
const MAX_HOLD_MS = 200;

export function paceReplies(listener: (event: Event) => void): (event: Event) => void {
  let shown: { message?: number; hasText: boolean; time: number } = { hasText: false, time: 0 };
  let held: ReturnType<typeof setTimeout> | undefined;

  return (event) => {
    if (event.type !== 'reply') return listener(event);
    const [message, hasText] = [event.data?.message, Boolean(event.data?.text)];
    const show = () => {
      shown = { message, hasText, time: performance.now() };
      listener(event);
    };
    clearTimeout(held);
    // A reply's start, first word and end are never kept waiting.
    const isMoreOfTheSame = message === shown.message && hasText === shown.hasText;
    if (isMoreOfTheSame && performance.now() - shown.time < MIN_GAP_MS) held = setTimeout(show, MAX_HOLD_MS);
    else show();
  };
}
