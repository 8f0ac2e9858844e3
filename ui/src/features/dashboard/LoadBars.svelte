<!-- One load bar for each device. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import LoadBar from './LoadBar.svelte';

  const { bars } = $derived(app.live);
  const isVramUnknown = $derived(!bars.some((bar) => bar.is_gpu));
</script>

<div class="bars">
  {#each bars as bar, index (index)}
    <LoadBar {bar}>
      {#if isVramUnknown}
        <span title="No graphics card's memory could be read" data-testid="vram">VRAM unknown</span>
      {/if}
    </LoadBar>
  {/each}
</div>

<style>
  .bars {
    min-height: 40px;
    max-height: 160px;
    overflow-y: auto;
  }
</style>
