<!-- Below a finished reply: its versions, what can be done with it, its figures and why it ended. -->
<script lang="ts">
  import Columns from '@lucide/svelte/icons/columns-2';
  import Pencil from '@lucide/svelte/icons/pencil';
  import RefreshCw from '@lucide/svelte/icons/refresh-cw';
  import StepForward from '@lucide/svelte/icons/step-forward';

  import { app } from '../../bridge/app.svelte';
  import type { Message } from '../../bridge/types';
  import CopyButton from '../../components/CopyButton.svelte';
  import IconButton from '../../components/IconButton.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import CompareDialog from './compare/CompareDialog.svelte';
  import { details, ending, figures, isUnfinished, rereadRemark } from './replies';
  import Versions from './Versions.svelte';

  const { message, isLast, onedit }: { message: Message; isLast: boolean; onedit: () => void } = $props();
  let isComparing = $state(false);
  const { usage } = $derived(message);
  const remark = $derived(ending(message));
</script>

<footer class="muted">
  <div class="actions">
    <Versions {message} />
    {#if message.text}<CopyButton text={message.text} label="Copy reply" /><IconButton
        small
        icon={Pencil}
        label="Edit reply"
        onclick={onedit}
      />{/if}
    <IconButton
      small
      icon={RefreshCw}
      label="Regenerate"
      disabled={!app.canWrite}
      onclick={() => attempt('regenerate', { message: message.id })}
    />
    <IconButton
      small
      icon={Columns}
      label="Compare two presets"
      disabled={!app.canWrite}
      onclick={() => (isComparing = true)}
    />
    {#if isLast && isUnfinished(message)}
      <button
        class="button small quiet"
        title="Go on from where the reply ended"
        data-testid="continue"
        disabled={!app.canWrite}
        onclick={() => attempt('continue_reply', { message: message.id })}
      >
        <StepForward /> Continue
      </button>
    {/if}
  </div>
  <p>
    {#if remark}<span class="ending" data-testid="reply-ending">{remark}</span>{/if}
    {#if usage}
      <span
        title={details(usage)}
        data-testid="reply-stats"
        data-prompt-tokens={usage.prompt_tokens}
        data-reused-tokens={usage.reused_tokens}
        data-generated-tokens={usage.generated_tokens}
        data-drafted-tokens={usage.drafted_tokens}
        data-accepted-tokens={usage.accepted_tokens}
        data-generation-seconds={usage.generation_seconds}
      >
        {figures(usage).join(' · ')}
      </span>
      {#if usage.reread}<span class="reread" data-testid="reread">{rereadRemark(usage)}</span>{/if}
      {#if usage.slowness}<span class="slowness" data-testid="slowness">{usage.slowness}</span>{/if}
    {/if}
  </p>
</footer>
{#if isComparing}<CompareDialog {message} onclose={() => (isComparing = false)} />{/if}

<style>
  footer {
    display: flex;
    flex-wrap: wrap;
    align-items: start;
    gap: 0 var(--space-2);
    margin: var(--space-2) 0 0 -5px;
    font-size: var(--text-sm);
  }

  .actions {
    display: flex;
    flex: none;
    align-items: center;
    gap: 2px;
  }

  p {
    flex: 1 1 240px;
    padding-top: 3px;
    line-height: 18px;
  }

  .reread {
    display: block;
  }

  .slowness {
    display: block;
    color: var(--warn);
  }

  .ending {
    margin-right: var(--space-1);
    padding: 2px 6px;
    border-radius: var(--space-1);
    background: var(--warn-soft);
    color: var(--warn);
  }
</style>
