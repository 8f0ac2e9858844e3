<!-- The stored chats. -->
<script lang="ts">
  import SquarePen from '@lucide/svelte/icons/square-pen';

  import { app } from '../../bridge/app.svelte';
  import SearchBox from '../../components/SearchBox.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import ProjectList from '../projects/ProjectList.svelte';
  import { groupChats } from './chat-groups';
  import ChatRow from './ChatRow.svelte';
  import { openChat } from './open-chat';
  import SearchResults from './SearchResults.svelte';

  let filter = $state('');
  const groups = $derived(groupChats(app.chats));

  function startChat() {
    filter = '';
    void openChat(null);
  }
</script>

<aside class="side-panel" aria-label="Chats">
  <div class="tools">
    <button class="button" aria-label="New chat" title="Ctrl+N" onclick={startChat}>
      <SquarePen /> New chat
    </button>
    <SearchBox label="Search chats" bind:value={filter} />
  </div>
  <div class="list">
    {#if filter.trim()}
      <SearchResults words={filter} />
    {:else}
      <ProjectList />
      {#each groups as group (group.name)}
        <h2 class="eyebrow">{group.name}</h2>
        <ul>
          {#each group.chats as chat (chat.id)}<ChatRow {chat} />{/each}
        </ul>
      {:else}
        <h2 class="eyebrow">Chats</h2>
        <p class="muted">Send a message, and the chat is kept here.</p>
      {/each}
      {#if app.hasMoreChats}
        <button class="menu-item muted" onclick={() => attempt('list_more_chats', {})}>
          Show older chats
        </button>
      {/if}
    {/if}
  </div>
</aside>

<style>
  aside {
    width: clamp(216px, 18vw, 320px);
    border-right: 1px solid var(--line);
  }

  .tools {
    display: grid;
    gap: var(--space-2);
    padding: var(--space-3) var(--space-3) var(--space-1);
  }

  .list {
    padding: 0 var(--space-2) var(--space-3);
    overflow-y: auto;
  }

  h2,
  p {
    padding: var(--space-3) var(--space-2) var(--space-1);
  }

  ul {
    list-style: none;
  }
</style>
