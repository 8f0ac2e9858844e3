// The question being asked about a preset, and saving from wherever the button is.

import { call } from '../../bridge';
import { app } from '../../bridge/app.svelte';
import { showError, toasts } from '../../components/toasts.svelte';

export type Question = { kind: 'save-as' } | { kind: 'rename' | 'delete'; name: string };

/** `changedOnDisk` is a preset's name. It stands apart, as it can come up while a question is closing. */
export const asking = $state<{ question?: Question; changedOnDisk?: string }>({});

/** Answers whether the form was stored. If the file has changed, the user is asked instead. */
export async function saveOrAsk(name: string, replace: boolean): Promise<boolean> {
  const answer = await call('save_preset', { name, replace, overwrite_changes: false });
  if (answer === 'changed-on-disk') asking.changedOnDisk = name;
  return answer === 'saved';
}

/** Stores the form in its preset, or asks for a name if it has none. */
export async function savePreset(): Promise<void> {
  const name = app.state.preset;
  if (name === null) asking.question = { kind: 'save-as' };
  else if (await saveOrAsk(name, true).catch(showError)) toasts.show({ text: `Saved “${name}”` });
}

/** The stored name of the preset that saving under `name` would replace. */
export function takenName(name: string): string | undefined {
  return app.presets.find((preset) => preset.name.toLowerCase() === name.trim().toLowerCase())?.name;
}
