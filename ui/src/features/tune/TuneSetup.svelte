<!-- What to time and for how long, and the button that starts it. -->
<script lang="ts">
  import Check from '@lucide/svelte/icons/check';
  import Play from '@lucide/svelte/icons/play';

  import { app } from '../../bridge/app.svelte';
  import type { Workload } from '../../bridge/types';
  import { attempt } from '../../components/toasts.svelte';
  import { isResident } from '../models/loaded';
  import { BUDGET_MINUTES, choices } from './choices.svelte';
  import { WORKLOADS } from './wording';

  const ALL = Object.keys(WORKLOADS) as Workload[];

  const isOffered = (workload: Workload) => workload !== 'chat' || app.chat !== null;
  const workloads = $derived(choices.workloads.filter(isOffered));
  const obstacle = $derived.by(() => {
    if (app.isWritingAnywhere) return 'A reply is being written. Stop it, or wait for it.';
    return workloads.length === 0 ? 'Choose at least one workload.' : undefined;
  });
  const unloads = $derived(['ready', 'loading'].includes(app.state.engine.status));
  const hasOthers = $derived(app.models.some((model) => !model.is_chat_model && isResident(model)));

  function toggle(workload: Workload) {
    const others = choices.workloads.filter((other) => other !== workload);
    choices.workloads = workloads.includes(workload) ? others : [...others, workload];
  }
</script>

<section class="card">
  <div class="choices">
    <div role="group" aria-labelledby="tune-workloads">
      <h2 id="tune-workloads" class="eyebrow">Workloads</h2>
      <div class="row">
        {#each ALL as workload (workload)}
          <button
            class="button"
            data-workload={workload}
            aria-pressed={workloads.includes(workload)}
            disabled={!isOffered(workload)}
            title={isOffered(workload) ? WORKLOADS[workload].help : 'No chat is open'}
            onclick={() => toggle(workload)}
          >
            {#if workloads.includes(workload)}<Check />{/if}
            {WORKLOADS[workload].label}
          </button>
        {/each}
      </div>
    </div>
    <div role="group" aria-labelledby="tune-budget">
      <h2 id="tune-budget" class="eyebrow">Time, at most</h2>
      <div class="row">
        {#each BUDGET_MINUTES as minutes (minutes)}
          <button
            class="button"
            data-minutes={minutes}
            aria-pressed={choices.minutes === minutes}
            onclick={() => (choices.minutes = minutes)}
          >
            {minutes} min
          </button>
        {/each}
      </div>
    </div>
  </div>
  <div class="row start">
    <button
      class={['button', { primary: !app.tuning.report }]}
      data-testid="start-tune"
      disabled={obstacle !== undefined}
      onclick={() => attempt('start_tune', { workloads, budget_seconds: choices.minutes * 60 })}
    >
      <Play />
      {app.tuning.report ? 'Tune again' : 'Tune'}
    </button>
    <p class="grow" style:color="var(--{obstacle ? 'warn' : 'muted'})">
      {#if obstacle}
        {obstacle}
      {:else}
        {#if unloads}The chat’s model is unloaded meanwhile, and loaded again after.{/if}
        {#if hasOthers}Every other model is unloaded, unless it is pinned.{/if}
        Close other busy programs first, since they make the timings less exact.
      {/if}
    </p>
  </div>
</section>

<style>
  .choices {
    display: flex;
    flex-wrap: wrap;
    gap: var(--space-3) var(--space-5);
  }

  .choices .row {
    flex-wrap: wrap;
    gap: var(--space-1);
    margin-top: var(--space-1);
  }

  .start {
    gap: var(--space-3);
    margin-top: var(--space-4);
  }
</style>
