// What a reply that has not begun is waiting for.

import { app } from '../../bridge/app.svelte';
import type { LoadedModel, Message } from '../../bridge/types';

/** A side of a comparison has its preset's model, which the list may know under another preset of the same load. */
function modelOfSide({ preset }: Message): LoadedModel | undefined {
  const path = app.presets.find(({ name }) => name === preset)?.settings.model ?? app.modelPath;
  const rows = app.models.filter((model) => model.path === path && model.state.status !== 'failed');
  return (
    rows.find((model) => model.preset === preset) ??
    rows.find(({ state }) => state.status !== 'ready') ??
    rows[0]
  );
}

/** Undefined for the moment that every reply waits for a free model. */
export function describeWait(message: Message, isCompared: boolean): string | undefined {
  const model = isCompared ? modelOfSide(message) : app.models.find(({ is_chat_model }) => is_chat_model);
  if (model?.state.status === 'waiting') return 'Waiting for another model to make room';
  if (model?.state.status !== 'ready') return 'Loading the model';
  const isBusy = app.live.cache_map?.sequences.some(({ state }) => state !== 'idle');
  return isCompared || isBusy ? 'Waiting for a request that came first' : undefined;
}
