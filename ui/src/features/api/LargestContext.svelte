<!-- Offers the largest context that fits, if that is more than the settings give. -->
<script lang="ts">
  import { call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import { grouped } from '../../components/format';
  import OptionCard from '../../components/OptionCard.svelte';
  import { attempt } from '../../components/toasts.svelte';

  const LARGEST = { 'ctx-size': 'max' };

  const form = $derived(JSON.stringify(app.state.settings));
  const present = $derived(Number(app.planning.plan?.settings['ctx-size']));
  let largest = $state(0);

  $effect(() => {
    const settings = JSON.parse(form) as typeof app.state.settings;
    largest = 0;
    // Any other is the largest, or grows to that.
    if (!settings.model || typeof settings['ctx-size'] !== 'number') return;
    let isCurrent = true;
    // A failure is the form's own, and is shown there.
    void call('preview_plan', { settings: { ...settings, ...LARGEST } })
      .catch(() => null)
      .then((plan) => {
        if (isCurrent && plan?.fits) largest = Number(plan.settings['ctx-size']);
      });
    return () => (isCurrent = false);
  });
</script>

{#if largest > present}
  <OptionCard
    title="Agents need a long context"
    help="The settings give {grouped(present)} tokens, and the largest that fits is {grouped(largest)}."
  >
    <button
      class="button primary"
      data-testid="largest-context"
      onclick={() => attempt('apply_fix', { set: LARGEST, retry: null })}
    >
      Use {grouped(largest)}
    </button>
  </OptionCard>
{/if}
