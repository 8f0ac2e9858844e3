<!-- Asks for the name under which to keep a row's settings. -->
<script lang="ts">
  import { call } from '../../bridge';
  import type { TuneRow } from '../../bridge/types';
  import { attempt, toasts } from '../../components/toasts.svelte';
  import SaveAs from '../presets/SaveAs.svelte';
  import { divergence } from './wording';

  const { row, onclose }: { row: TuneRow; onclose: () => void } = $props();
  async function save(name: string, replace: boolean) {
    await call('save_tuned', { number: row.number, name, replace });
    toasts.show({
      text: `Saved “${name}”`,
      action: { label: 'Use it', run: () => attempt('apply_preset', { name }) },
    });
  }
</script>

<SaveAs title="Save number {row.number} as a preset" suggested="Tuned" onsave={save} {onclose}>
  <p class="muted">{row.label}. The preset also keeps the model and your other settings.</p>
  {#if row.lowers_quality}
    <p style:color="var(--warn)">
      This cache costs quality{row.kl_divergence === null ? '' : `: KL ${divergence(row.kl_divergence)}`}.
    </p>
  {/if}
</SaveAs>
