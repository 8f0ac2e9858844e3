// The KV cache as the dashboard draws it.

import type { CacheMap, ChatSummary, MappedSequence, SavedShare } from '../../bridge/types';
import { bytesOf, counted } from '../../components/format';

/** A shared token takes one cell, however many sequences have it. */
export function cellsOf({ context_tokens, used_tokens, sequences }: CacheMap) {
  const own = (isIdle: boolean): number =>
    sequences
      .filter(({ state }) => (state === 'idle') === isIdle)
      .reduce((sum, { tokens, shared_tokens }) => sum + tokens - shared_tokens, 0);
  const [running, idle] = [own(false), own(true)];
  return { shared: used_tokens - running - idle, running, idle, free: context_tokens - used_tokens };
}

export function nameOf({ chat, client }: MappedSequence, chats: ChatSummary[]): string {
  return chats.find(({ id }) => id === chat)?.title ?? (client || 'The next message');
}

export function describeSaved(share: SavedShare | null): string {
  if (!share || share.most_bytes === 0) return 'Nothing is saved here with these settings.';
  if (share.contexts === 0) return 'Nothing is saved here yet.';
  const { contexts, tokens, bytes, most_bytes } = share;
  return `${counted(contexts, 'context')} · ${counted(tokens, 'token')} · ${bytesOf(bytes, most_bytes)}`;
}
