<!-- What makes the loaded model slow or unsafe. It is never left to be discovered. -->
<script lang="ts">
  import TriangleAlert from '@lucide/svelte/icons/triangle-alert';
  import X from '@lucide/svelte/icons/x';
  import { SvelteSet } from 'svelte/reactivity';

  import { app } from '../../bridge/app.svelte';
  import IconButton from '../../components/IconButton.svelte';
  import { layout } from '../../shell/layout.svelte';
  import { deviceName } from './verdict';

  const dismissed = new SvelteSet<string>();
  const { engine, survey } = $derived(app.state);
  const standing = $derived.by(() => {
    if (layout.view === 'plan' && app.modelPath) return [];
    return (engine.status === 'ready' ? engine.plan.warnings : (survey?.warnings ?? [])).filter(
      (text) => !dismissed.has(text),
    );
  });
  const live = $derived(
    app.live.bars.flatMap(({ name, label, warning }) =>
      warning ? `${deviceName({ name: name ?? label })}: ${warning}` : [],
    ),
  );
</script>

{#each [...live, ...standing] as text, index (index)}
  <div class="row selectable" role="status" data-testid="warning">
    <TriangleAlert color="var(--warn)" />
    <p class="grow">{text}</p>
    {#if index >= live.length}<IconButton
        small
        icon={X}
        label="Dismiss"
        onclick={() => dismissed.add(text)}
      />{/if}
  </div>
{/each}

<style>
  div {
    flex: none;
    min-height: var(--space-6);
    padding: var(--space-1) var(--space-2) var(--space-1) var(--space-4);
    background: var(--warn-soft);
    font-size: var(--text-sm);
    overflow-wrap: anywhere;
  }
</style>
