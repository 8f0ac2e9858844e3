<!-- Whether the form's settings fit, in one line that leads to the whole plan. -->
<script lang="ts">
  import ChevronRight from '@lucide/svelte/icons/chevron-right';

  import { app } from '../../bridge/app.svelte';
  import { speedRange } from '../../components/format';
  import { layout } from '../../shell/layout.svelte';
  import { BASES } from './speed';
  import { verdict } from './verdict';

  const ADVERBS = { rough: 'at a rough guess', predicted: 'as predicted', measured: 'as measured' };

  const shown = $derived(verdict(app.planning));
  const { empty } = $derived(app.planning.speeds);
</script>

{#if shown}
  <button
    class="row"
    style:color="var(--{shown.tone})"
    title="Show the plan"
    data-testid="plan-verdict"
    data-stage={app.planning.stage}
    data-context={app.planning.plan?.settings['ctx-size']}
    onclick={() => layout.show('plan')}
  >
    <span class="grow truncate">{shown.text}</span>
    <ChevronRight />
  </button>
  {#if empty && app.planning.plan?.fits}
    <p
      class={['truncate', { muted: app.planning.stage !== 'exact' }]}
      title={BASES[empty.basis]}
      data-testid="plan-writes"
    >
      Writes {speedRange(empty.generation_range)}, {ADVERBS[empty.basis]}
    </p>
  {/if}
{/if}

<style>
  p {
    font-size: var(--text-sm);
  }

  button {
    width: 100%;
    height: var(--space-5);
    font-weight: 600;
  }
</style>
