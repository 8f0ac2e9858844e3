// The question being asked about a preset, and saving from wherever the button is.

import { app } from '../../bridge/app.svelte';
import { attempt, toasts } from '../../components/toasts.svelte';

export type Question = { kind: 'save-as' } | { kind: 'rename' | 'delete'; name: string };

export const asking = $state<{ question?: Question }>({});

/** Stores the form in its preset, or asks for a name if it has none. */
export async function savePreset(): Promise<void> {
  const name = app.state.preset;
  if (name === null) asking.question = { kind: 'save-as' };
  else if (await attempt('save_preset', { name, replace: true })) toasts.show({ text: `Saved “${name}”` });
}
