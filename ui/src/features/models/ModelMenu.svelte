<!-- The header's model: its name, and a quick way to another. -->
<script lang="ts">
  import Box from '@lucide/svelte/icons/box';
  import Check from '@lucide/svelte/icons/check';
  import FolderOpen from '@lucide/svelte/icons/folder-open';

  import { app } from '../../bridge/app.svelte';
  import Dropdown from '../../components/Dropdown.svelte';
  import { fileName } from '../../components/format';
  import { attempt } from '../../components/toasts.svelte';
  import { layout } from '../../shell/layout.svelte';
  import { browseForModel } from './open-model';

  const { engine, recent_models } = $derived(app.state);
  const running = $derived('model' in engine ? engine.model : undefined);
  const model = $derived(running ?? app.state.model);

  /** The file name of an Ollama model is only its tag. */
  function nameOf(path: string): string {
    const row = app.library.listing.models.find((entry) => entry.path === path);
    return row && row.file !== row.path ? row.name : fileName(path);
  }
</script>

<Dropdown label="Model" testid="model-menu">
  {#snippet face()}
    <Box class="muted" />
    <span class="truncate" title={model?.name}>
      {model?.name ?? fileName(app.modelPath ?? 'Choose a model')}
    </span>
    {#if model?.quantization}<span class="badge">{model.quantization}</span>{/if}
  {/snippet}
  {#snippet children(close: () => void)}
    {#each recent_models as path (path)}
      <button
        class="menu-item"
        title={path}
        aria-current={path === running?.path}
        onclick={() => {
          close();
          if (path !== running?.path) void attempt('open_model', { path });
        }}
      >
        <Check color={path === running?.path ? 'var(--accent)' : 'transparent'} />
        <span class="truncate">{nameOf(path)}</span>
      </button>
    {/each}
    {#if recent_models.length > 0}<hr />{/if}
    <button
      class="menu-item"
      onclick={() => {
        close();
        layout.showModels('library');
      }}
    >
      <Box class="muted" /> All models…
    </button>
    <button
      class="menu-item"
      onclick={() => {
        close();
        void browseForModel();
      }}
    >
      <FolderOpen class="muted" /> Open a GGUF file…
    </button>
  {/snippet}
</Dropdown>

<style>
  @media (width < 1000px) {
    .badge {
      display: none;
    }
  }
</style>
