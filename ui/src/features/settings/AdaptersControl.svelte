<!-- LoRA adapters: their files, each with its scale if the setting has scales. -->
<script lang="ts">
  import X from '@lucide/svelte/icons/x';

  import { pickFile } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import { fileName } from '../../components/format';
  import IconButton from '../../components/IconButton.svelte';
  import { showError } from '../../components/toasts.svelte';
  import type { Control } from './values';

  const { spec, value, attributes, commit, isScaled }: Control & { isScaled: boolean } = $props();
  const items = $derived(Array.isArray(value) ? value : []);
  // A Windows path has a colon of its own.
  const files = $derived(items.map((item) => (isScaled ? item.slice(0, item.lastIndexOf(':')) : item)));
  const offers = $derived(
    app.library.listing.adapters.filter(
      ({ path, models }) => isScaled && models.includes(app.modelPath ?? '') && !files.includes(path),
    ),
  );

  function add(path: string | null) {
    if (path !== null && !files.includes(path)) commit([...items, isScaled ? `${path}:1` : path]);
  }
</script>

<button
  class="button small"
  aria-label="Add a file to {spec.label}"
  onclick={() => pickFile(spec.label, ['gguf']).then(add, showError)}
  {...attributes}
>
  Add a file
</button>
{#each files as file, index (index)}
  <div class="row" data-testid="adapter">
    <p class="grow truncate" title={file}>{fileName(file)}</p>
    {#if isScaled}
      <input
        class="input"
        aria-label="Scale of {fileName(file)}"
        value={items[index]?.slice(file.length + 1)}
        onchange={({ currentTarget }) => commit(items.with(index, `${file}:${currentTarget.value.trim()}`))}
      />
    {/if}
    <IconButton
      small
      icon={X}
      label="Remove {fileName(file)}"
      onclick={() => commit(items.toSpliced(index, 1))}
    />
  </div>
{/each}
{#each offers as { path, name } (path)}
  <div class="row">
    <p class="grow truncate muted" title={path}>{name} suits this model.</p>
    <button class="button small" aria-label="Use {name}" data-testid="use-adapter" onclick={() => add(path)}>
      Use
    </button>
  </div>
{/each}

<style>
  div {
    width: 100%;
    font-size: var(--text-sm);
  }

  input {
    flex: none;
    width: 64px;
    text-align: right;
  }
</style>
