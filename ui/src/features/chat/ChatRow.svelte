<!-- One chat in the list: open, rename, delete with Undo, or stop its reply. -->
<script lang="ts">
  import Pencil from '@lucide/svelte/icons/pencil';
  import Square from '@lucide/svelte/icons/square';
  import Trash from '@lucide/svelte/icons/trash';
  import { tick } from 'svelte';

  import { app } from '../../bridge/app.svelte';
  import type { ChatSummary } from '../../bridge/types';
  import IconButton from '../../components/IconButton.svelte';
  import { focusAndSelect, isComposing } from '../../components/keyboard';
  import { attempt, toasts } from '../../components/toasts.svelte';
  import { openChat } from './open-chat';

  const { chat }: { chat: ChatSummary } = $props();
  let isRenaming = $state(false);
  let isHovered = $state(false);
  let opener = $state<HTMLElement>();
  const isOpen = $derived(app.chat?.id === chat.id);
  /** The open chat has its Stop beside the message box. */
  const isBusy = $derived(!isOpen && app.isBusyIn(chat.id));

  async function rename(title: string) {
    if (!isRenaming) return;
    const isChanged = title.trim() !== '' && title !== chat.title;
    if (!isChanged || (await attempt('rename_chat', { id: chat.id, title }))) isRenaming = false;
  }

  async function onkeydown(event: KeyboardEvent & { currentTarget: HTMLInputElement }) {
    if (isComposing(event) || (event.key !== 'Enter' && event.key !== 'Escape')) return;
    event.preventDefault();
    await rename(event.key === 'Enter' ? event.currentTarget.value : chat.title);
    await tick();
    opener?.focus();
  }

  async function remove() {
    const { id, title } = chat;
    if (!(await attempt('delete_chat', { id }))) return;
    const action = { label: 'Undo', run: () => attempt('restore_chat', { id }) };
    toasts.show({ text: `Deleted “${title}”`, action });
  }
</script>

<li
  class={{ open: isOpen }}
  onpointerenter={() => (isHovered = true)}
  onpointerleave={() => (isHovered = false)}
>
  {#if isRenaming}
    <input
      class="input"
      aria-label="Chat title"
      value={chat.title}
      {onkeydown}
      onblur={(event) => rename(event.currentTarget.value)}
      {@attach focusAndSelect}
    />
  {:else}
    <button
      class="title truncate"
      title={chat.title}
      aria-current={isOpen}
      data-testid="chat-title"
      bind:this={opener}
      onclick={() => openChat(chat.id)}
      ondblclick={() => (isRenaming = true)}
    >
      {chat.title}
    </button>
    {#if isBusy && !isHovered}<span class="badge">Writing</span>{/if}
    <!-- Not built for every row: a long list stays light, and Tab takes one step per chat. -->
    {#if isOpen || isHovered}
      <IconButton small icon={Pencil} label="Rename chat" onclick={() => (isRenaming = true)} />
      <IconButton small icon={Trash} label="Delete chat" onclick={remove} />
    {/if}
    {#if isBusy}
      <IconButton
        small
        icon={Square}
        label="Stop the reply in {chat.title}"
        onclick={() => attempt('stop_chat', { chat: chat.id })}
      />
    {/if}
  {/if}
</li>

<style>
  li {
    display: flex;
    align-items: center;
    height: var(--space-6);
    padding-right: var(--space-1);
    border-radius: var(--radius);
  }

  li:hover {
    background: var(--hover);
  }

  li.open {
    background: var(--accent-soft);
  }

  .title {
    flex: 1;
    height: 100%;
    padding: 0 var(--space-1) 0 var(--space-2);
    border-radius: var(--radius);
    outline-offset: -2px;
  }
</style>
