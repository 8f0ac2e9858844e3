<!-- Memory, cache and speed over time, and what the engine holds now. -->
<script lang="ts">
  import { call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import type { Chart } from '../../bridge/types';
  import Page from '../../components/Page.svelte';
  import { showError } from '../../components/toasts.svelte';

  import PlanTable from '../plan/PlanTable.svelte';
  import { chartPace } from './chart-pace';
  import ChartCard from './ChartCard.svelte';

  const CHART_HEIGHT = 144;

  let charts = $state.raw<Chart[]>([]);
  let width = $state(0);
  let visibility = $state<DocumentVisibilityState>();
  const isVramUnknown = $derived(!app.live.bars.some((bar) => bar.is_gpu));

  const isDue = chartPace();
  let drawnWidth = 0;
  let requests = 0;

  async function redraw() {
    drawnWidth = width;
    const request = ++requests;
    const drawn = await call('charts', { width, height: CHART_HEIGHT });
    if (request === requests) charts = drawn;
  }

  $effect(() => {
    if (width === 0 || visibility === 'hidden') return;
    if (isDue(app.live) || width !== drawnWidth) redraw().catch(showError);
  });
</script>

<svelte:document bind:visibilityState={visibility} />

<Page isWide title="Dashboard" lead="Memory, cache and speed, read once a second.">
  <div class="grid">
    <!-- As wide as a chart will be, so the first ones are drawn at their size. -->
    <div class="ruler" bind:clientWidth={width}></div>
    {#each charts as chart (chart.id)}<ChartCard {chart} height={CHART_HEIGHT} />{/each}
    {#if isVramUnknown && charts.length > 0}
      <section class="card unknown" data-testid="vram-unknown">
        <h2>VRAM</h2>
        <div>
          <h3>Unknown</h3>
          <p class="muted">
            No graphics card’s memory could be read. A card needs its maker’s driver installed.
          </p>
        </div>
      </section>
    {/if}
  </div>
  {#if app.state.engine.status === 'ready'}<PlanTable plan={app.state.engine.plan} isLoaded />{/if}
</Page>

<style>
  .grid {
    position: relative;
    display: grid;
    grid-template-columns: repeat(auto-fill, minmax(max(340px, 34%), 1fr));
    gap: var(--space-4);
  }

  .ruler {
    position: absolute;
    grid-column: 1 / 2;
    inset-inline: calc(var(--space-4) + 1px);
  }

  .unknown {
    display: flex;
    flex-direction: column;
    min-height: 160px;
  }

  .unknown div {
    max-width: 300px;
    margin: auto;
    text-align: center;
  }

  h3 {
    margin-bottom: var(--space-1);
    color: var(--muted);
    font-size: var(--text-xl);
  }
</style>
