<!-- What the form's settings take of each device, what was chosen, and what to do if they do not fit. -->
<script lang="ts">
  import Info from '@lucide/svelte/icons/info';
  import RefreshCw from '@lucide/svelte/icons/refresh-cw';
  import TriangleAlert from '@lucide/svelte/icons/triangle-alert';

  import { app } from '../../bridge/app.svelte';
  import FixList from '../../components/FixList.svelte';
  import Page from '../../components/Page.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import LoadFailure from '../models/LoadFailure.svelte';
  import NoModel from '../models/NoModel.svelte';
  import ContextChart from './ContextChart.svelte';
  import LoadAnyway from './LoadAnyway.svelte';
  import PlanSpeed from './PlanSpeed.svelte';
  import PlanTable from './PlanTable.svelte';
  import Unloads from './Unloads.svelte';
  import { verdict } from './verdict';

  const { plan, stage, failure } = $derived(app.planning);
  const shown = $derived(verdict(app.planning));
  const isLoaded = $derived(app.state.engine.status === 'ready' && app.state.unapplied.length === 0);
  const lead = $derived(
    isLoaded
      ? 'What the loaded model was planned to take, and what it took.'
      : 'What these settings will take and how fast they will be, before anything loads.',
  );
</script>

<Page isWide title="Plan" {lead}>
  {#if failure}
    {#if !app.state.problem?.message.includes(failure.message)}<LoadFailure {failure} />{/if}
  {:else if plan && shown}
    <section class="card summary" data-testid="plan-summary">
      <div class="row">
        <h2 class="grow" style:color="var(--{shown.tone})">{shown.text}</h2>
        {#if !isLoaded}
          <button class="button" title="Read the free memory again" onclick={() => attempt('replan', {})}>
            <RefreshCw /> Plan again
          </button>
        {/if}
      </div>
      <Unloads />
      {#if !plan.fits && !isLoaded && !app.state.can_load_anyway}
        {#if stage !== 'exact'}<p class="muted">Looking for changes that fit…</p>{/if}
        <FixList fixes={plan.fixes}><LoadAnyway /></FixList>
      {/if}
      <ul class="selectable" aria-label="What was chosen for you">
        {#each plan.warnings as warning, index (index)}
          <li><TriangleAlert color="var(--warn)" /> {warning}</li>
        {/each}
        {#each plan.notes as note, index (index)}<li><Info color="var(--accent)" /> {note}</li>{/each}
      </ul>
    </section>
    <PlanTable {plan} {isLoaded} />
    <PlanSpeed />
    <ContextChart />
  {:else if app.modelPath}<p class="card muted">Planning…</p>{:else}<NoModel
      text="Once a model is chosen, this shows whether it fits, and with how much context."
    />
  {/if}
</Page>

<style>
  .summary,
  ul {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: var(--space-1);
  }

  h2 {
    font-size: var(--text-lg);
  }

  li {
    display: flex;
    gap: var(--space-2);
    overflow-wrap: anywhere;
  }

  li :global(svg) {
    margin-top: 2px;
  }
</style>
