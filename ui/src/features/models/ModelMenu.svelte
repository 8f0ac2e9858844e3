<!-- The header's model: its name, and a quick way to another. -->
<script lang="ts">
  import Box from '@lucide/svelte/icons/box';
  import Check from '@lucide/svelte/icons/check';
  import FolderOpen from '@lucide/svelte/icons/folder-open';
  import Layers from '@lucide/svelte/icons/layers';

  import { app } from '../../bridge/app.svelte';
  import Dropdown from '../../components/Dropdown.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import { layout } from '../../shell/layout.svelte';
  import { isResident } from './loaded';
  import { modelName } from './names';
  import { browseForModel } from './open-model';

  const { engine, recent_models } = $derived(app.state);
  const running = $derived('model' in engine ? engine.model : undefined);
  const model = $derived(running ?? app.state.model);
  const loaded = $derived(app.models.filter((row) => row.can_chat && isResident(row)));
  const others = $derived(recent_models.filter((path) => !loaded.some((row) => row.path === path)));
  const path = $derived(model?.path ?? app.modelPath);
  const title = $derived(path === undefined ? 'Choose a model' : modelName(path, model?.name));
</script>

<Dropdown label="Model" testid="model-menu">
  {#snippet face()}
    <Box class="muted" />
    <span class="truncate" {title}>{title}</span>
    {#if model?.quantization}<span class="badge quantization">{model.quantization}</span>{/if}
  {/snippet}
  {#snippet children(close: () => void)}
    {#each loaded as { id, name, path, preset, is_chat_model } (id)}
      <button
        class="menu-item"
        title={path}
        aria-current={is_chat_model}
        data-testid="loaded-choice"
        onclick={() => {
          close();
          if (!is_chat_model) void attempt('chat_with', { id });
        }}
      >
        <Check color={is_chat_model ? 'var(--accent)' : 'transparent'} />
        <span class="grow truncate">
          {modelName(path, name)}{#if preset !== null}<span class="muted">{` · ${preset}`}</span>{/if}
        </span>
        <span class="badge" title="It is in memory, so switching to it is instant">Loaded</span>
      </button>
    {/each}
    {#each others as path (path)}
      <button
        class="menu-item"
        title={path}
        onclick={() => {
          close();
          void attempt('open_model', { path });
        }}
      >
        <Check color="transparent" />
        <span class="truncate">{modelName(path)}</span>
      </button>
    {/each}
    {#if loaded.length + others.length > 0}<hr />{/if}
    {#if app.models.length > 0}
      <button
        class="menu-item"
        onclick={() => {
          close();
          layout.showModels('loaded');
        }}
      >
        <Layers class="muted" /> Loaded models…
      </button>
    {/if}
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
    .quantization {
      display: none;
    }
  }
</style>
