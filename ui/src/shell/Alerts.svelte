<!-- Failures that belong to no one reply, above whichever view is open. -->
<script lang="ts">
  import { untrack } from 'svelte';

  import { app } from '../bridge/app.svelte';
  import { attempt } from '../components/toasts.svelte';
  import { endedWithEngine } from '../features/chat/replies';
  import LoadFailure from '../features/models/LoadFailure.svelte';
  import LoadAnyway from '../features/plan/LoadAnyway.svelte';
  import { layout } from './layout.svelte';

  const { engine, problem } = $derived(app.state);
  const isShownInChat = $derived(
    layout.view === 'chat' && endedWithEngine(app.chat?.messages.at(-1), engine),
  );
  const engineFailure = $derived(engine.status === 'failed' && !isShownInChat ? engine.failure : undefined);

  // Zoomed in, a panel may have taken the view's place, and must give way to a new failure.
  const message = $derived((problem ?? engineFailure)?.message);
  $effect(() => {
    if (message !== undefined) untrack(() => layout.show(layout.view));
  });
</script>

{#snippet loadAnyway()}<LoadAnyway />{/snippet}

{#if problem ?? engineFailure}
  <div class="alerts">
    {#if problem}
      <LoadFailure
        failure={problem}
        otherWays={app.state.can_load_anyway ? loadAnyway : undefined}
        ondismiss={() => attempt('dismiss_problem', {})}
      />
    {/if}
    {#if engineFailure}<LoadFailure failure={engineFailure} canReload />{/if}
  </div>
{/if}

<style>
  .alerts {
    display: grid;
    flex: none;
    grid-template-columns: minmax(0, var(--reading-width));
    justify-content: center;
    gap: var(--space-2);
    max-height: 70%;
    padding: var(--space-4) var(--space-5) var(--space-2);
    overflow-y: auto;
  }
</style>
