<!-- The engine's state and speed, with the one button that fits the state. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import type { EngineState } from '../../bridge/types';
  import { percent, speed } from '../../components/format';
  import Progress from '../../components/Progress.svelte';
  import { attempt } from '../../components/toasts.svelte';

  const WORDING: Record<EngineState['status'] | 'planning', { word: string; action: string }> = {
    planning: { word: 'Planning', action: 'Cancel' },
    off: { word: 'Not loaded', action: 'Load' },
    loading: { word: 'Loading', action: 'Cancel' },
    ready: { word: 'Ready', action: 'Unload' },
    failed: { word: 'Failed', action: 'Reload' },
  };

  const { engine, preparing } = $derived(app.state);
  const status = $derived(preparing ? 'planning' : engine.status);
  const { word, action } = $derived(WORDING[status]);
  const isRunning = $derived(status !== 'off' && status !== 'failed');
  const tokensPerSecond = $derived(app.live.tokens_per_second);
</script>

<div
  class="engine row"
  data-testid="engine-status"
  data-status={status}
  data-replying={app.writingMessage !== undefined}
>
  <div class="row">
    {#if engine.status === 'loading'}
      <Progress label="Loading the model" fraction={engine.fraction} />
      <span class="percent muted">{percent(engine.fraction)}</span>
    {:else if tokensPerSecond !== null}
      <span class="speed muted" data-testid="speed">{speed(tokensPerSecond)}</span>
    {/if}
    <span class="dot {status}"></span>
    <span role="status">{word}</span>
  </div>
  {#if isRunning || app.modelPath}
    <button
      class={['button', { primary: status === 'off' }]}
      data-testid="engine-action"
      onclick={() => attempt(isRunning ? 'unload' : 'load', {})}
    >
      {action}
    </button>
  {/if}
</div>

<style>
  .engine {
    --progress-width: 80px;
    flex: none;
    gap: var(--space-3);
    margin-left: auto;
    padding: 0 var(--space-1) 0 var(--space-2);
    white-space: nowrap;
  }

  .percent {
    width: 36px;
  }

  .speed {
    width: 76px;
    height: var(--space-5);
    margin-right: var(--space-1);
    line-height: var(--space-5);
    text-align: right;
    contain: strict;
  }

  .dot {
    width: var(--space-2);
    height: var(--space-2);
    border-radius: 50%;
    background: var(--part-others);
  }

  .planning,
  .loading {
    background: var(--accent);
  }

  .ready {
    background: var(--good);
  }

  .failed {
    background: var(--bad);
  }
</style>
