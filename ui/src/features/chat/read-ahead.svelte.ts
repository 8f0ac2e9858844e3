// Has the open chat and what is typed in it read, whenever either has changed and the engine is free.

import { call } from '../../bridge';
import { app } from '../../bridge/app.svelte';

/** Long enough to span the gaps between keys, and between clicks down the list of chats. */
const PAUSE_MS = 300;
/** No context holds more, and each call copies the text. */
const MOST_CHARS = 4_000_000;

export function readAheadOf(typed: () => string): void {
  // A text, so that an event which changes none of it wakes nothing.
  const situation = $derived.by(() => {
    const { engine, check, settings, reads_ahead } = app.state;
    const isChecking = check?.stage === 'running' || check?.stage === 'waiting';
    if (!reads_ahead || engine.status !== 'ready' || isChecking || app.isWritingAnywhere) return undefined;
    return JSON.stringify([
      app.chat?.messages.at(-1)?.id,
      app.draft.system_prompt ?? settings['system-prompt'],
      app.project,
      app.draft.attachments.map(({ id }) => id),
      settings['chat-template-kwargs'],
    ]);
  });

  $effect(() => {
    const text = typed();
    if (situation === undefined || text.length > MOST_CHARS) return;
    // Whatever fails here fails again, and is shown, when the message is sent.
    const timer = setTimeout(() => void call('read_ahead', { typed: text }).catch(() => null), PAUSE_MS);
    return () => clearTimeout(timer);
  });
}
