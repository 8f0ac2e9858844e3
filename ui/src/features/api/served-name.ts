// The name under which clients get the chat's model.

import { app } from '../../bridge/app.svelte';

/** A request for a preset gets it as it is saved, which is what the chat runs only while nothing is changed. */
export function servedPreset(): string | null {
  if (app.state.preset !== null && !app.state.preset_modified) return app.state.preset;
  // A preset that is named as its model takes that name's requests.
  return app.presets.find(({ name }) => name.toLowerCase() === app.api?.model?.toLowerCase())?.name ?? null;
}

export function servedName(): string | null {
  return servedPreset() ?? app.api?.model ?? null;
}
