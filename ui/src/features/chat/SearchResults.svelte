<!-- The chats whose title or messages have these words. -->
<script lang="ts">
  import { asFailure, call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import type { ChatHit } from '../../bridge/types';
  import { attempt } from '../../components/toasts.svelte';
  import { layout } from '../../shell/layout.svelte';
  import { sought } from './sought.svelte';

  const { words }: { words: string } = $props();
  let hits = $state.raw<ChatHit[]>();
  let error = $state<string>();

  $effect(() => {
    if (app.chats.length === 0) hits = [];
    let isCurrent = true;
    call('search_chats', { words }).then(
      (found) => isCurrent && ([hits, error] = [found, undefined]),
      (failure: unknown) => isCurrent && ([hits, error] = [[], asFailure(failure).message]),
    );
    return () => (isCurrent = false);
  });

  async function open({ chat, message }: ChatHit) {
    layout.show('chat');
    await (message === null
      ? attempt('open_chat', { id: chat })
      : attempt('open_message', { chat, message }));
    sought.message = message;
  }
</script>

{#each hits ?? [] as hit (hit.chat)}
  <button
    class="menu-item"
    aria-current={app.chat?.id === hit.chat}
    data-testid="hit"
    onclick={() => open(hit)}
  >
    <span class="truncate" title={hit.title}>{hit.title}</span>
    {#if hit.excerpt}<span class="excerpt facts">{hit.excerpt}</span>{/if}
  </button>
{/each}
{#if hits?.length === 0}<p class="muted">{error ?? 'No chat has these words.'}</p>{/if}
{#if hits?.length === app.constants.most_chat_hits}<p class="facts">
    These are the first {hits.length}. Add a word to find others.
  </p>{/if}

<style>
  button {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: 0;
    margin-top: var(--space-1);
  }

  button[aria-current='true'] {
    background: var(--accent-soft);
  }

  .excerpt {
    max-height: 36px;
    overflow: hidden;
    line-height: 18px;
    overflow-wrap: anywhere;
  }

  p {
    padding: var(--space-3) var(--space-2);
  }
</style>
