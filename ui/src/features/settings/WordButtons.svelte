<!-- The words, such as auto, that may stand in place of a setting's value. -->
<script lang="ts">
  import type { Control } from './values';

  const { spec, value, attributes, commit }: Control = $props();
</script>

{#each spec.words as word (word)}
  <button
    class="button small"
    aria-label="{spec.label}: {word}"
    aria-pressed={value === word}
    disabled={attributes.disabled}
    onclick={() => commit(word)}
  >
    {word}
  </button>
{/each}
