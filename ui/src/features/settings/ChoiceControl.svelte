<!-- One of a setting's words. -->
<script lang="ts">
  import ChevronDown from '@lucide/svelte/icons/chevron-down';

  import type { Control } from './values';

  const { spec, value, attributes, commit, disabledOptions }: Control & { disabledOptions: string[] } =
    $props();
</script>

<div>
  <select class="input" {value} onchange={(event) => commit(event.currentTarget.value)} {...attributes}>
    {#each spec.words as word (word)}
      <option value={word} disabled={disabledOptions.includes(word)}>{word}</option>
    {/each}
  </select>
  <ChevronDown class="muted" />
</div>

<style>
  div {
    position: relative;
    width: 136px;
  }

  select {
    padding-right: var(--space-5);
    cursor: pointer;
  }

  div :global(svg) {
    position: absolute;
    top: 7px;
    right: var(--space-2);
    pointer-events: none;
  }
</style>
