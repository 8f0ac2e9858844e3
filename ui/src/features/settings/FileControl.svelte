<!-- A file's path, typed or picked. -->
<script lang="ts">
  import { pickFile } from '../../bridge';
  import { showError } from '../../components/toasts.svelte';
  import { typedPath, type Control } from './values';

  const { spec, value, attributes, edit, commit, extensions }: Control & { extensions: string[] } = $props();

  async function browse() {
    const path = await pickFile(spec.label, extensions);
    if (path !== null) commit(path);
  }
</script>

<div class="row">
  <input
    class="input"
    placeholder="No file"
    spellcheck="false"
    title={String(value)}
    {value}
    oninput={(event) => edit(event.currentTarget.value)}
    onchange={(event) => commit(typedPath(event.currentTarget.value))}
    {...attributes}
  />
  <button
    class="button"
    aria-label="Browse for {spec.label}"
    disabled={attributes.disabled}
    onclick={() => browse().catch(showError)}
  >
    Browse
  </button>
</div>

<style>
  div {
    width: 100%;
  }

  input {
    text-overflow: ellipsis;
  }
</style>
