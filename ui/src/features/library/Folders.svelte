<!-- Where models are looked for, and where downloads go. -->
<script lang="ts">
  import FolderPlus from '@lucide/svelte/icons/folder-plus';
  import X from '@lucide/svelte/icons/x';

  import { pickFolder } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import IconButton from '../../components/IconButton.svelte';
  import { attempt, showError } from '../../components/toasts.svelte';
  import { SOURCES } from './facts';

  const { listing, models_folder } = $derived(app.library);

  async function choose(title: string, command: 'add_folder' | 'set_models_folder') {
    const path = await pickFolder(title).catch(showError);
    if (path) await attempt(command, { path });
  }
</script>

<ul class="card list">
  <li class="row">
    <div class="grow">
      <p class="name">Downloads go to</p>
      <p class="facts truncate selectable" title={models_folder}>{models_folder}</p>
    </div>
    {#if !models_folder.startsWith(app.constants.data_folder)}
      <button class="button quiet" onclick={() => attempt('set_models_folder', { path: null })}>Reset</button>
    {/if}
    <button class="button" onclick={() => choose('Choose where downloads go', 'set_models_folder')}>
      Change…
    </button>
  </li>
</ul>

<div class="row">
  <p class="grow muted">
    The folders of LM Studio, Ollama, Jan, llama.cpp and the Hugging Face cache are found by themselves.
    Plimsoll never changes their files.
  </p>
  <button class="button" onclick={() => choose('Add a folder of models', 'add_folder')}>
    <FolderPlus /> Add a folder
  </button>
</div>
{#if listing.folders.length > 0}
  <ul class="card list">
    {#each listing.folders as { path, source, problem }, index (index)}
      <li class="row" data-testid="folder">
        <div class="grow">
          <p class="name">{SOURCES[source]}</p>
          <p class="facts truncate selectable" title={path}>{path}</p>
          {#if problem}<p class="error-text">{problem}</p>{/if}
        </div>
        {#if source === 'folder'}
          <IconButton
            icon={X}
            label="Stop searching {path}"
            onclick={() => attempt('remove_folder', { path })}
          />
        {/if}
      </li>
    {/each}
  </ul>
{/if}
