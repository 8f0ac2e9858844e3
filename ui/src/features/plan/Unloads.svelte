<!-- Which loaded models would make room for the form's settings. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import { listed } from '../../components/format';

  const { unloads } = $derived(app.planning);
</script>

{#if unloads.length > 0}
  <p data-testid="plan-unloads">To make room, {listed(unloads)} would be unloaded.</p>
{/if}

<style>
  p {
    color: var(--warn);
    font-size: var(--unloads-size, inherit);
    overflow-wrap: anywhere;
  }
</style>
