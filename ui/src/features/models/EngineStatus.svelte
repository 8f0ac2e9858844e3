<!-- The engine's state and speed, with the one button that fits the state. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import type { EngineState } from '../../bridge/types';
  import { percent, speed } from '../../components/format';
  import Progress from '../../components/Progress.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import CheckMenu from '../check/CheckMenu.svelte';

  type Status = EngineState['status'] | 'planning';

  /** A ready engine has no word of its own: its check speaks for it. */
  const WORDS: Record<Exclude<Status, 'ready'>, string> = {
    planning: 'Planning',
    off: 'Not loaded',
    loading: 'Loading',
    failed: 'Failed',
  };
  const ACTIONS: Record<Status | 'searching', { label: string; command: 'load' | 'unload' | 'skip_check' }> =
    {
      planning: { label: 'Cancel', command: 'unload' },
      off: { label: 'Load', command: 'load' },
      loading: { label: 'Cancel', command: 'unload' },
      ready: { label: 'Unload', command: 'unload' },
      failed: { label: 'Reload', command: 'load' },
      searching: { label: 'Cancel', command: 'skip_check' },
    };
  const DOZING = 'It was unloaded for being idle or to make room. Your next message loads it again.';

  const { engine, preparing, check } = $derived(app.state);
  const status = $derived(preparing ? 'planning' : engine.status);
  const activity = $derived(status === 'off' && app.isSearching ? 'searching' : status);
  const { label, command } = $derived(ACTIONS[activity]);
  const failedItsCheck = $derived(status === 'failed' && check?.report.verdict === 'failed');
  const isDozing = $derived(activity === 'off' && app.state.is_dozing);
  const tokensPerSecond = $derived(app.live.tokens_per_second);
</script>

<div
  class="engine row"
  data-testid="engine-status"
  data-status={status}
  data-replying={app.isWritingAnywhere}
>
  <div class="row">
    {#if engine.status === 'loading'}
      <Progress label="Loading the model" fraction={engine.fraction} />
      <span class="percent muted">{percent(engine.fraction)}</span>
    {:else}
      <!-- There even while empty, so that the first reply moves nothing. -->
      <span class="speed muted" data-testid="speed">
        {tokensPerSecond === null ? '' : speed(tokensPerSecond)}
      </span>
    {/if}
    {#if activity === 'ready' || activity === 'searching' || failedItsCheck}
      <CheckMenu />
    {:else}
      <div class="word row" title={isDozing ? DOZING : undefined}>
        <span class="dot {activity}"></span>
        <span role="status">
          {app.waitsForRoom ? 'Waiting for room' : isDozing ? 'Idle' : WORDS[activity]}
        </span>
      </div>
    {/if}
  </div>
  {#if command !== 'load' || app.modelPath}
    <button
      class={['button', { primary: activity === 'off' }]}
      data-testid="engine-action"
      onclick={() => attempt(command, {})}
    >
      {label}
    </button>
  {/if}
</div>

<style>
  .engine {
    --progress-width: 80px;
    /* One width for every word, so that nothing moves when it changes. */
    --status-width: 164px;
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

  .word {
    justify-content: center;
    width: var(--status-width);
  }

  .button {
    width: 76px;
    padding: 0;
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

  .failed {
    background: var(--bad);
  }

  /* The names of the model and the preset need the room, and a reply shows its own speed. */
  @media (width < 1000px) {
    .engine {
      --progress-width: 48px;
    }

    .speed,
    .percent {
      display: none;
    }
  }
</style>
