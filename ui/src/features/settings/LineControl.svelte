<!-- A list that is written on one line, as llama-server takes it. -->
<script lang="ts">
  import { typedValue, type Control } from './values';

  const { spec, value, attributes, edit, commit, example }: Control & { example: string } = $props();
</script>

<input
  class="input"
  placeholder="Such as {example}{spec.unit && ` (${spec.unit})`}"
  spellcheck="false"
  autocomplete="off"
  {value}
  oninput={(event) => edit(event.currentTarget.value)}
  onchange={(event) => commit(typedValue(event.currentTarget.value))}
  {...attributes}
/>
