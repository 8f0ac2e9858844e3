<!-- Memory, cache and speed over time, drafts kept, and what the engine holds now. -->
<script lang="ts">
  import { MediaQuery } from 'svelte/reactivity';

  import { call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import type { Chart } from '../../bridge/types';
  import Page from '../../components/Page.svelte';
  import { showError } from '../../components/toasts.svelte';

  import PlanTable from '../plan/PlanTable.svelte';
  import CacheMap from './CacheMap.svelte';
  import { chartPace } from './chart-pace';
  import ChartCard from './ChartCard.svelte';
  import NoChart from './NoChart.svelte';

  const CHART_HEIGHT = 144;

  let charts = $state.raw<Chart[]>([]);
  let width = $state(0);
  let visibility = $state<DocumentVisibilityState>();
  const isVramUnknown = $derived(!app.live.bars.some((bar) => bar.is_gpu));
  const { engine } = $derived(app.state);
  const isSpeculationOff = $derived(
    engine.status === 'ready' && engine.plan.settings['spec-type'] === 'none',
  );

  const isDue = chartPace();
  const reducedMotion = new MediaQuery('prefers-reduced-motion: reduce');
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
    if (isDue(app.live, reducedMotion.current) || width !== drawnWidth) redraw().catch(showError);
  });
</script>

<svelte:document bind:visibilityState={visibility} />

<Page isWide title="Dashboard" lead="Memory, cache and speed, read once a second.">
  {#if app.live.cache_map}<CacheMap map={app.live.cache_map} />{/if}
  <div class="grid">
    <!-- As wide as a chart will be, so the first ones are drawn at their size. -->
    <div class="ruler" bind:clientWidth={width}></div>
    {#each charts as chart (chart.id)}<ChartCard {chart} height={CHART_HEIGHT} />{/each}
    {#if charts.length > 0 && !charts.some(({ id }) => id === 'acceptance')}
      <NoChart
        id="no-drafts"
        title="Drafts kept"
        state={isSpeculationOff ? 'Speculation is off' : 'No drafts yet'}
      >
        {#if isSpeculationOff}
          Set Speculation to auto, and the model guesses ahead whenever that is faster.
        {:else}
          Paste a file into a chat and ask for a change. This shows how many of the guessed tokens are kept.
        {/if}
      </NoChart>
    {/if}
    {#if isVramUnknown && charts.length > 0}
      <NoChart id="vram-unknown" title="VRAM" state="Unknown">
        No graphics card’s memory could be read. A card needs its maker’s driver installed.
      </NoChart>
    {/if}
  </div>
  {#if engine.status === 'ready'}<PlanTable plan={engine.plan} isLoaded />{/if}
</Page>

<style>
  .grid {
    position: relative;
    display: grid;
    grid-template-columns: repeat(auto-fill, minmax(max(min(340px, 100%), 34%), 1fr));
    gap: var(--space-4);
  }

  .ruler {
    position: absolute;
    grid-column: 1 / 2;
    inset-inline: calc(var(--space-4) + 1px);
  }
</style>
