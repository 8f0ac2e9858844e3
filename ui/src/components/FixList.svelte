<!-- Changes of settings that answer a problem, best first, each with what it costs. -->
<script lang="ts">
  import type { Snippet } from 'svelte';

  import type { Fix } from '../bridge/types';
  import { fixLabel, isRestart, type Retry } from './fixes';
  import { attempt } from './toasts.svelte';

  interface Props {
    fixes: Fix[];
    retry?: Retry;
    /** Other ways out, after the fixes. */
    children?: Snippet;
    /** Each of those is a button and its cost. */
    hasCosts?: boolean;
  }

  const { fixes, retry, children, hasCosts = false }: Props = $props();

  /** Said once, where several fixes have the same. */
  const sharedCost = $derived(
    fixes.length > 1 && new Set(fixes.map(({ cost }) => cost)).size === 1 ? fixes[0]?.cost : null,
  );
</script>

<div class={['fixes', { ranked: hasCosts || (!sharedCost && fixes.some(({ cost }) => cost !== null)) }]}>
  {#each fixes as fix, index (index)}
    <button
      class={['button', { primary: index === 0 && !(children && isRestart(fix)) }]}
      data-testid={isRestart(fix) ? 'reload' : 'fix'}
      onclick={() => attempt('apply_fix', { set: fix.set, retry: retry?.id ?? null })}
    >
      {fixLabel(fix, retry)}
    </button>
    {#if fix.cost !== null && !sharedCost}<p class="muted">{fix.cost}</p>{/if}
  {/each}
  {#if sharedCost}<p class="shared muted">{sharedCost}</p>{/if}
  {@render children?.()}
</div>

<style>
  .fixes {
    display: flex;
    flex-wrap: wrap;
    align-items: center;
    gap: var(--space-2) var(--space-3);
    margin: var(--space-2) 0 var(--space-1);
  }

  .shared {
    grid-column: 1 / -1;
    width: 100%;
  }

  .ranked {
    display: grid;
    grid-template-columns: fit-content(60%) minmax(0, 1fr);
  }

  .fixes :global(p) {
    font-size: var(--text-sm);
    line-height: var(--space-4);
  }

  .fixes :global(.button) {
    grid-column: 1;
    max-width: 100%;
    height: auto;
    min-height: var(--control);
    padding-block: var(--space-1);
    text-align: center;
    white-space: normal;
  }
</style>
