<!-- Apply and Revert for changes that need a reload, and Save preset. -->
<script lang="ts">
  import RefreshCw from '@lucide/svelte/icons/refresh-cw';

  import { app } from '../../bridge/app.svelte';
  import { counted } from '../../components/format';
  import { attempt } from '../../components/toasts.svelte';
  import PlanVerdict from '../plan/PlanVerdict.svelte';
  import Unloads from '../plan/Unloads.svelte';
  import { savePreset } from '../presets/presets.svelte';

  const { unapplied } = $derived(app.state);
  const labels = $derived(
    app.constants.fields.flatMap(({ spec }) => (unapplied.includes(spec.key) ? spec.label : [])).join(', '),
  );
</script>

<footer>
  <PlanVerdict />
  <Unloads />
  <p class={['truncate', { waiting: unapplied.length > 0 }]} role="status" title={labels}>
    {#if unapplied.length > 0}
      {counted(unapplied.length, 'change')} to apply: {labels}
    {:else}
      <RefreshCw /> marks settings that need Apply
    {/if}
  </p>
  <div class="row">
    {#if unapplied.length > 0}
      <button class="button primary" data-testid="apply" onclick={() => attempt('load', {})}>Apply</button>
      <button class="button" data-testid="revert" onclick={() => attempt('revert_settings', {})}>
        Revert
      </button>
    {/if}
    <button class="button" data-testid="save-preset" onclick={savePreset}>Save preset</button>
  </div>
</footer>

<style>
  footer {
    --unloads-size: var(--text-sm);
    padding: var(--space-2) var(--space-4) var(--space-4);
    border-top: 1px solid var(--line);
  }

  p {
    margin-bottom: var(--space-2);
    color: var(--muted);
    font-size: var(--text-sm);
  }

  p :global(svg) {
    width: var(--space-3);
    height: var(--space-3);
    vertical-align: -2px;
  }

  .waiting {
    color: var(--warn);
  }

  .button {
    flex: 1 1 auto;
  }
</style>
