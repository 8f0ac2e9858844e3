<!-- Memory against context. It costs many dry runs, so Rust draws it only while this is in view. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import ChartCard from '../dashboard/ChartCard.svelte';
  import ChartFrame from '../dashboard/ChartFrame.svelte';
  import { CHART_HEIGHT } from './speed';

  let width = $state(0);

  $effect(() => {
    if (width > 0) void attempt('watch_context_chart', { size: [width, CHART_HEIGHT] });
  });
  $effect(() => () => void attempt('watch_context_chart', { size: null }));
</script>

<ChartFrame bind:width>
  {#if app.planning.chart}
    <ChartCard chart={app.planning.chart} height={CHART_HEIGHT} hasLongLegend />
  {:else}
    <p class="card muted">Measuring each cache type…</p>
  {/if}
</ChartFrame>
