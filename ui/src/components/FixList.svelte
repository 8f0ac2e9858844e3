<!-- Changes of settings that answer a problem, best first, each with what it costs. -->
<script lang="ts">
  import type { Snippet } from 'svelte';

  import type { Fix } from '../bridge/types';
  import { attempt } from './toasts.svelte';

  interface Props {
    fixes: Fix[];
    /** The reply to write again once a fix is applied. */
    retry?: number;
    /** Other ways out, after the fixes. */
    children?: Snippet;
  }

  const { fixes, retry, children }: Props = $props();
</script>

<div class={['fixes', { ranked: fixes.some(({ cost }) => cost !== null) }]}>
  {#each fixes as { label, set, cost }, index (index)}
    <button
      class={['button', { primary: index === 0 }]}
      data-testid="fix"
      onclick={() => attempt('apply_fix', { set, retry: retry ?? null })}
    >
      <span class="truncate">{label}</span>
    </button>
    {#if cost !== null}<p class="muted">{cost}</p>{/if}
  {/each}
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
  }
</style>
