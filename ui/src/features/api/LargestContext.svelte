<!--
  Offers the largest context that fits, if that is more than the settings give. The card is there while that is being
  planned, which can take seconds: if it came later, it would push the buttons below it from under the pointer.
-->
<script lang="ts">
  import { call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import { grouped } from '../../components/format';
  import OptionCard from '../../components/OptionCard.svelte';
  import { attempt } from '../../components/toasts.svelte';

  const LARGEST = { 'ctx-size': 'max' };

  const form = $derived(JSON.stringify(app.state.settings));
  const chosen = $derived(app.state.settings['ctx-size']);
  // Any other is the largest, or grows to that.
  const isFixed = $derived(Boolean(app.state.settings.model) && typeof chosen === 'number');
  const present = $derived(Number(app.planning.plan?.settings['ctx-size'] ?? chosen));
  let largest = $state<number | 'planning' | 'unknown'>('planning');

  $effect(() => {
    const settings = JSON.parse(form) as typeof app.state.settings;
    largest = 'planning';
    if (!isFixed) return;
    let isCurrent = true;
    // A failure is the form's own, and is shown there.
    void call('preview_plan', { settings: { ...settings, ...LARGEST } })
      .catch(() => null)
      .then((plan) => {
        if (isCurrent) largest = plan?.fits ? Number(plan.settings['ctx-size']) : 'unknown';
      });
    return () => (isCurrent = false);
  });

  const help = $derived.by(() => {
    const given = `The settings give ${grouped(present)} tokens`;
    if (largest === 'planning') return `${given}. Finding the largest that fits…`;
    if (largest === 'unknown') return `${given}. No larger context was found to fit.`;
    if (largest === present) return `${given}, which is the largest that fits.`;
    return `${given}, and the largest that fits is ${grouped(largest)}.`;
  });
</script>

{#if isFixed}
  <OptionCard title="Agents need a long context" {help}>
    {#if typeof largest === 'number' && largest > present}
      <button
        class="button primary"
        data-testid="largest-context"
        onclick={() => attempt('apply_fix', { set: LARGEST, retry: null })}
      >
        Use {grouped(largest)}
      </button>
    {/if}
  </OptionCard>
{/if}
