<!-- A list of short texts. -->
<script lang="ts">
  import X from '@lucide/svelte/icons/x';

  import IconButton from '../../components/IconButton.svelte';
  import { isComposing } from '../../components/keyboard';
  import { escapeItem, unescapeItem, type Control } from './values';

  const { spec, value, attributes, commit }: Control = $props();
  const items = $derived(Array.isArray(value) ? value : []);
  let text = $state('');

  function add() {
    if (text === '') return;
    commit([...items, unescapeItem(text)]);
    text = '';
  }
</script>

{#if items.length > 0}
  <ul>
    {#each items as item, index (index)}
      <li>
        <code class="truncate">{escapeItem(item)}</code>
        <IconButton
          small
          icon={X}
          label="Remove {escapeItem(item)}"
          disabled={attributes.disabled}
          onclick={() => commit(items.toSpliced(index, 1))}
        />
      </li>
    {/each}
  </ul>
{/if}
<div class="row">
  <input
    class="input"
    placeholder="Text (\n is a line break)"
    spellcheck="false"
    bind:value={text}
    onkeydown={(event) => event.key === 'Enter' && !isComposing(event) && add()}
    {...attributes}
  />
  <button class="button" aria-label="Add to {spec.label}" disabled={text === ''} onclick={add}>Add</button>
</div>

<style>
  ul,
  div {
    width: 100%;
  }

  ul {
    display: flex;
    flex-wrap: wrap;
    gap: var(--space-1);
  }

  li {
    display: flex;
    align-items: center;
    min-width: 0;
    padding-left: var(--space-2);
    border-radius: var(--radius);
    background: var(--hover);
    font-size: var(--text-sm);
  }

  code {
    white-space: pre;
  }
</style>
