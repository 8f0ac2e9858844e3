<!-- Speed against memory, drawn again with each new result. -->
<script lang="ts">
  import { call } from '../../bridge';
  import type { Chart, TuneReport } from '../../bridge/types';
  import { showError } from '../../components/toasts.svelte';
  import ChartCard from '../dashboard/ChartCard.svelte';
  import ChartFrame from '../dashboard/ChartFrame.svelte';

  const HEIGHT = 200;

  const { report }: { report: TuneReport } = $props();
  let chart = $state.raw<Chart | null>(null);
  let width = $state(0);
  let requests = 0;

  async function redraw() {
    const request = ++requests;
    const drawn = await call('tune_chart', { width, height: HEIGHT });
    if (request === requests) chart = drawn;
  }

  $effect(() => {
    if (width > 0 && report.candidates.some((row) => row.verdict !== null)) redraw().catch(showError);
  });
</script>

<ChartFrame bind:width>
  {#if chart}<ChartCard {chart} height={HEIGHT} />{/if}
</ChartFrame>
