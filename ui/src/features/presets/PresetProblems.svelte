<!-- What in a preset's file could not be used. -->
<script lang="ts">
  import type { Problem } from '../../bridge/types';

  const { problems }: { problems: Problem[] } = $props();
</script>

{#if problems.length > 0}
  <ul class="selectable" aria-label="Problems in the preset’s file" data-testid="preset-problems">
    {#each problems as { line, message }, index (index)}
      <li>Preset file{line === null ? '' : `, line ${line}`}: {message}</li>
    {/each}
  </ul>
{/if}

<style>
  ul {
    max-height: 120px;
    margin: var(--space-1) 0;
    padding: var(--space-2);
    overflow-y: auto;
    border-radius: var(--radius);
    background: var(--warn-soft);
    color: var(--warn);
    font-size: var(--text-sm);
    list-style: none;
    overflow-wrap: anywhere;
  }
</style>
