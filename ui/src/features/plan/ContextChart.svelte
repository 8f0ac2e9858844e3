<!-- Memory against context. It costs many dry runs, so Rust draws it only while this is in view. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import ChartCard from '../dashboard/ChartCard.svelte';

  const HEIGHT = 220;

  let width = $state(0);

  $effect(() => {
    if (width > 0) void attempt('watch_context_chart', { size: [width, HEIGHT] });
  });
  $effect(() => () => void attempt('watch_context_chart', { size: null }));
</script>

<div class="frame">
  <div class="ruler" bind:clientWidth={width}></div>
  {#if app.planning.chart}
    <ChartCard chart={app.planning.chart} height={HEIGHT} hasLongLegend />
  {:else}
    <p class="card muted">Measuring each cache type…</p>
  {/if}
</div>

<style>
  .frame {
    position: relative;
  }

  .ruler {
    position: absolute;
    inset-inline: calc(var(--space-4) + 1px);
  }
</style>
