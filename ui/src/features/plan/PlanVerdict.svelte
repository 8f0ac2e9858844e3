<!-- Whether the form's settings fit, in one line that leads to the whole plan. -->
<script lang="ts">
  import ChevronRight from '@lucide/svelte/icons/chevron-right';

  import { app } from '../../bridge/app.svelte';
  import { layout } from '../../shell/layout.svelte';
  import { verdict } from './verdict';

  const shown = $derived(verdict(app.planning));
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
{/if}

<style>
  button {
    width: 100%;
    height: var(--space-5);
    font-weight: 600;
  }
</style>
