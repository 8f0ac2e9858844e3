<!-- Makes a project, or changes one. -->
<script lang="ts">
  import X from '@lucide/svelte/icons/x';
  import { untrack } from 'svelte';

  import { call, pickFile, pickFolder } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import type { Project } from '../../bridge/types';
  import Dialog from '../../components/Dialog.svelte';
  import IconButton from '../../components/IconButton.svelte';
  import Select from '../../components/Select.svelte';
  import { showError } from '../../components/toasts.svelte';
  import { openProject } from './open-project';

  const NEW: Project = { id: 0, name: '', preset: null, instructions: '', paths: [] };

  const { project = NEW, onclose }: { project?: Project; onclose: () => void } = $props();
  const edited = $state(untrack(() => ({ ...project })));
  const names = $derived(app.presets.map(({ name }) => name));

  async function add(picking: Promise<string | null>) {
    const path = await picking.catch(showError);
    if (path && !edited.paths.includes(path)) edited.paths = [...edited.paths, path];
  }

  async function save() {
    const id = await call('save_project', { project: $state.snapshot(edited) });
    if (edited.id === 0) await openProject(id);
  }
</script>

<Dialog
  title={edited.id === 0 ? 'New project' : 'Edit project'}
  confirm="Save"
  isWide
  canConfirm={edited.name.trim() !== ''}
  onconfirm={save}
  {onclose}
>
  <div class="pair">
    <label>Name <input class="input" data-testid="project-name" bind:value={edited.name} /></label>
    <label>
      Preset for its chats
      <Select width="100%" data-testid="project-preset" bind:value={edited.preset}>
        <option value={null}>Whichever is in use</option>
        {#each names as name (name)}<option value={name}>{name}</option>{/each}
        {#if edited.preset !== null && !names.includes(edited.preset)}
          <option value={edited.preset}>{edited.preset} (deleted)</option>
        {/if}
      </Select>
    </label>
  </div>
  <label>
    Instructions
    <textarea
      class="input"
      rows="4"
      placeholder="What the model should know or do in every chat of this project"
      data-testid="project-instructions"
      bind:value={edited.instructions}></textarea>
  </label>
  <div class="row">
    <h3 class="grow">Files</h3>
    <button type="button" class="button" onclick={() => add(pickFile('Add a file to the project', []))}>
      Add a file
    </button>
    <button type="button" class="button" onclick={() => add(pickFolder('Add a folder to the project'))}>
      Add a folder
    </button>
  </div>
  {#each edited.paths as path (path)}
    <div class="path row" data-testid="project-path">
      <p class="grow truncate" title={path}>{path}</p>
      <IconButton
        small
        type="button"
        icon={X}
        label="Take {path} out of the project"
        onclick={() => (edited.paths = edited.paths.filter((other) => other !== path))}
      />
    </div>
  {/each}
  <p class="facts">
    The files stay where they are, and one that changes is read again. In a folder, hidden files and those
    that a .gitignore names are left out.
  </p>
</Dialog>

<style>
  .pair {
    display: grid;
    grid-template-columns: 1fr 1fr;
    gap: var(--space-3);
  }

  label {
    display: grid;
    gap: var(--space-1);
  }

  h3 {
    font-size: var(--text-md);
    font-weight: 400;
  }

  .path {
    margin-top: calc(-1 * var(--space-2));
    padding: 2px 2px 2px var(--space-2);
    border-radius: var(--radius);
    background: var(--hover);
  }
</style>
