<!-- Memory, cache and speed over time, and what the engine holds now. -->
<script lang="ts">
  import { call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import type { Chart } from '../../bridge/types';
  import Page from '../../components/Page.svelte';
  import { showError } from '../../components/toasts.svelte';
  import AllocationTable from './AllocationTable.svelte';
  import ChartCard from './ChartCard.svelte';

  const CHART_HEIGHT = 144;

  let charts = $state.raw<Chart[]>([]);
  let width = $state(0);
  let visibility = $state<DocumentVisibilityState>();
  const isVramUnknown = $derived(!app.live.bars.some((bar) => bar.is_gpu));

  // Runs again with each live reading, and drops an answer that a newer one has overtaken.
  $effect(() => {
    if (app.live.bars.length === 0 || width === 0 || visibility === 'hidden') return;
    let isWanted = true;
    call('charts', { width, height: CHART_HEIGHT }).then((drawn) => {
      if (isWanted) charts = drawn;
    }, showError);
    return () => (isWanted = false);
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
            No graphics card’s memory could be read. An NVIDIA card needs its driver installed.
          </p>
        </div>
      </section>
    {/if}
  </div>
  <AllocationTable />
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
