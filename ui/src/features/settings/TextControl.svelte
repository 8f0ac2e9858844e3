<!-- Free text, stored as it is typed, or JSON, which is whole only when the box is left. -->
<script lang="ts">
  import type { Control } from './values';

  const { spec, value, attributes, edit, commit }: Control = $props();
  const isJson = $derived(spec.kind.type === 'json-object');

  /** Shown while the box has the focus, as Rust's echo of a long text can lag behind the keys. */
  let typing = $state<string>();

  function oninput({ currentTarget }: { currentTarget: HTMLTextAreaElement }) {
    typing = currentTarget.value;
    if (isJson) edit(typing);
    else commit(typing || null);
  }
</script>

<textarea
  class={['input', { json: isJson }]}
  rows={isJson ? 2 : 3}
  spellcheck="false"
  value={typing ?? String(value)}
  {oninput}
  onchange={({ currentTarget }) => isJson && commit(currentTarget.value || null)}
  onblur={() => (typing = undefined)}
  {...attributes}></textarea>

<style>
  .json {
    font-family: var(--font-mono);
    font-size: var(--text-sm);
  }
</style>
