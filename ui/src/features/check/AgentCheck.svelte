<!-- Starts or stops the check for agents, and shows what it found. -->
<script lang="ts">
  import Bot from '@lucide/svelte/icons/bot';
  import Square from '@lucide/svelte/icons/square';

  import { attempt } from '../../components/toasts.svelte';
  import { agentCheck } from './agent-check.svelte';
  import CheckSteps from './CheckSteps.svelte';

  const { isInMenu = false, disabled = false }: { isInMenu?: boolean; disabled?: boolean } = $props();
  const { isRunning, report } = $derived(agentCheck);
  const [Icon, label, help] = $derived(
    isRunning
      ? [Square, 'Stop the check', 'The model is being given a small task with a tool.']
      : [Bot, 'Check for agents', 'Tests whether the model can call a tool and use its result.'],
  );
  const attributes = $derived({
    'data-testid': 'agent-check',
    disabled: disabled && !isRunning,
    onclick: () => (isRunning ? attempt('stop_agent_check', {}) : agentCheck.run()),
  });
</script>

{#if isInMenu}
  <button class="menu-item" {...attributes}>
    <Icon class="muted" />
    <span>{label} <span class="note muted">{help}</span></span>
  </button>
{:else}
  <div class="row offer">
    <span class="grow muted">{help}</span>
    <button class="button small" {...attributes}><Icon /> {label}</button>
  </div>
{/if}
<div role="status">
  {#if report}
    <p data-testid="agent-verdict">{report.is_ready ? 'Ready for agents' : 'Not ready for agents'}</p>
  {/if}
</div>
{#if report}<CheckSteps steps={report.steps} label="Steps of the check for agents" />{/if}

<style>
  .note {
    display: block;
    font-size: var(--text-sm);
  }

  .offer {
    padding: var(--space-2);
  }

  p {
    padding: var(--space-2) var(--space-2) 0;
    font-weight: 500;
  }
</style>
