<!-- A folded part. Its content is built only while it is open. -->
<script lang="ts">
  import ChevronDown from '@lucide/svelte/icons/chevron-down';
  import ChevronRight from '@lucide/svelte/icons/chevron-right';
  import type { Snippet } from 'svelte';

  const { title, label, children }: { title: string; label?: string; children: Snippet } = $props();
  let isOpen = $state(false);
</script>

<button class="row" aria-expanded={isOpen} aria-label={label} onclick={() => (isOpen = !isOpen)}>
  {#if isOpen}<ChevronDown />{:else}<ChevronRight />{/if}
  {title}
</button>
{#if isOpen}{@render children()}{/if}

<style>
  button {
    gap: var(--space-1);
    width: fit-content;
    min-height: var(--space-5);
    border-radius: var(--radius);
    color: var(--muted);
    font-size: var(--text-sm);
    font-weight: 500;
  }

  button:hover {
    color: var(--text);
  }
</style>
