<!-- What the check's word means, its steps, and the ways to skip or repeat it. -->
<script lang="ts">
  import RefreshCw from '@lucide/svelte/icons/refresh-cw';
  import Ruler from '@lucide/svelte/icons/ruler';
  import SkipForward from '@lucide/svelte/icons/skip-forward';

  import { app } from '../../bridge/app.svelte';
  import FixList from '../../components/FixList.svelte';
  import { percent } from '../../components/format';
  import { attempt } from '../../components/toasts.svelte';
  import AgentCheck from './AgentCheck.svelte';
  import CheckSteps from './CheckSteps.svelte';
  import { activity, cost, standing, WORDING } from './standing';

  const { check, engine, problem } = $derived(app.state);
  const doing = $derived(check ? activity(check) : undefined);
  const isReady = $derived(engine.status === 'ready');
  /** They are on the failure's card until that is dismissed. */
  const fixes = $derived((isReady && !problem ? check?.report.error?.fixes : undefined) ?? []);
</script>

<div class="summary selectable">
  <p data-testid="check-meaning">{WORDING[standing(check)].meaning}</p>
  {#if check?.report.is_full}<p class="note muted">This is a full check.</p>{/if}
  {#if check && doing}
    <p class="note muted" data-testid="check-activity">{doing} · {percent(check.fraction)}</p>
  {:else if check?.is_remembered}
    <p class="note muted" data-testid="check-remembered">
      Remembered from an earlier load with the same settings, engine and driver.
    </p>
  {/if}
  {#if check && cost(check)}<p class="note muted" data-testid="check-cost">{cost(check)}</p>{/if}
  {#if fixes.length > 0}<FixList {fixes} />{/if}
</div>
{#if check}
  <hr />
  <CheckSteps steps={check.report.steps} label="Steps" isRunning={standing(check) === 'checking'} />
{/if}
{#if doing ?? isReady}
  <hr />
  <!-- One button for both, so that it keeps the focus when the check starts or ends. -->
  <button
    class="menu-item"
    data-testid={doing ? 'skip-check' : 'start-check'}
    onclick={() => (doing ? attempt('skip_check', {}) : attempt('start_check', { full: false }))}
  >
    {#if doing}
      <SkipForward class="muted" /> Skip
    {:else}
      <RefreshCw class="muted" />
      {check?.report.verdict ? 'Check again' : 'Check now'}
    {/if}
  </button>
  <button
    class="menu-item"
    data-testid="full-check"
    disabled={!isReady}
    onclick={() => attempt('start_check', { full: true })}
  >
    <Ruler class="muted" />
    <span>
      Full check <span class="note muted">Fills the whole context, which can take a long time.</span>
    </span>
  </button>
  <AgentCheck isInMenu disabled={!isReady} />
{/if}

<style>
  .summary {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: var(--space-1);
    padding: var(--space-2);
  }

  .note {
    display: block;
    font-size: var(--text-sm);
  }
</style>
