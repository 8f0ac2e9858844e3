// Which files of the open chat are searched and which are read whole. Rust is asked whenever that may have changed.

import { asFailure, call } from '../../bridge';
import { app } from '../../bridge/app.svelte';
import type { Searched } from '../../bridge/types';

const NONE: Searched = { keys: [], has_project: false, has_attachment: false, embedder: null };

class Documents {
  searched = $state.raw(NONE);
  /** Until the answer has come, a file's `index_key` may be out of date. */
  isSorting = $state(false);
  problem = $state<string>();
}

export const documents = new Documents();

/** For the one component that is there whenever a chat is. */
export function followDocuments(): void {
  // A text, so that an event which changes none of it wakes nothing.
  const situation = $derived.by(() => {
    const { chat, draft, project, countingKey } = app;
    const drafted = draft.attachments.filter(({ preview }) => preview === null);
    const sent =
      chat?.messages.flatMap(({ attachments }) => attachments.filter(({ index_key }) => index_key)) ?? [];
    if (countingKey === undefined || (!project && drafted.length + sent.length === 0)) return undefined;
    return JSON.stringify([
      countingKey,
      chat?.id,
      project,
      [...drafted, ...sent].map(({ id }) => id),
      draft.system_prompt ?? app.state.settings['system-prompt'],
      app.library.listing.models.filter(({ abilities }) => abilities.includes('embeddings')).length,
      app.indexes.filter(({ is_stopped }) => is_stopped).length,
    ]);
  });

  $effect(() => {
    [documents.searched, documents.isSorting, documents.problem] = [NONE, situation !== undefined, undefined];
    if (situation === undefined) return;
    let isCurrent = true;
    const finish = (searched: Searched, problem?: string) => {
      if (isCurrent)
        [documents.searched, documents.isSorting, documents.problem] = [searched, false, problem];
    };
    call('prepare_documents', {}).then(finish, (error: unknown) => {
      const { code, message } = asFailure(error);
      finish(NONE, code === 'cancelled' ? undefined : message);
    });
    return () => (isCurrent = false);
  });
}
