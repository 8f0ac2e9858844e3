<!-- Above the messages: the chat's title, its system prompt, and pinning and export. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import MessageSquareText from '@lucide/svelte/icons/message-square-text';
  import Pin from '@lucide/svelte/icons/pin';
  import PinOff from '@lucide/svelte/icons/pin-off';

  import { app } from '../../bridge/app.svelte';
  import Dropdown from '../../components/Dropdown.svelte';
  import IconButton from '../../components/IconButton.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import ProjectMenu from '../projects/ProjectMenu.svelte';
  import { exportChat } from './chat-files';
  import SystemPromptDialog from './SystemPromptDialog.svelte';

  const FORMATS = [
    { format: 'md', label: 'Markdown, as it is shown' },
    { format: 'json', label: 'JSON, with every version' },
  ] as const;

  let isEditing = $state(false);
  const { chat } = $derived(app);
  const isPinned = $derived(app.chats.some(({ id, is_pinned }) => id === chat?.id && is_pinned));
</script>

<div class="bar row">
  {#if chat}<h1 class="grow truncate" title={chat.title}>{chat.title}</h1>{/if}
  {#if chat && app.projects.length > 0}<ProjectMenu />{/if}
  <button
    class="button small quiet"
    aria-pressed={app.draft.system_prompt !== null}
    data-testid="system-prompt"
    onclick={() => (isEditing = true)}
  >
    <MessageSquareText /> System prompt
  </button>
  {#if chat}
    <IconButton
      small
      icon={isPinned ? PinOff : Pin}
      label={isPinned ? 'Unpin chat' : 'Pin chat'}
      onclick={() => attempt('pin_chat', { id: chat.id, is_pinned: !isPinned })}
    />
    <Dropdown
      label="Export chat"
      testid="export-chat"
      isAtEnd
      attributes={{ class: 'button small quiet', 'aria-label': 'Export chat' }}
    >
      {#snippet face()}<Download />{/snippet}
      {#snippet children(close: () => void)}
        {#each FORMATS as { format, label } (format)}
          <button
            class="menu-item"
            onclick={() => {
              close();
              void exportChat(chat, format);
            }}
          >
            {label}
          </button>
        {/each}
      {/snippet}
    </Dropdown>
  {/if}
</div>
{#if isEditing}<SystemPromptDialog onclose={() => (isEditing = false)} />{/if}

<style>
  .bar {
    --panel-width: 220px;
    flex: none;
    justify-content: end;
    gap: var(--space-1);
    height: 36px;
    padding: 0 var(--space-3) 0 var(--space-5);
    color: var(--muted);
  }

  h1 {
    font-size: var(--text-md);
    font-weight: 500;
  }
</style>
