<!-- Where a project's new chat begins: what the model is given, and the chats so far. -->
<script lang="ts">
  import Trash from '@lucide/svelte/icons/trash';

  import { asFailure, call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import type { Project } from '../../bridge/types';
  import Dialog from '../../components/Dialog.svelte';
  import Fold from '../../components/Fold.svelte';
  import { counted } from '../../components/format';
  import IconButton from '../../components/IconButton.svelte';
  import { openChat } from '../chat/open-chat';
  import { documents } from '../documents/searched.svelte';
  import ProjectDialog from './ProjectDialog.svelte';

  const { project }: { project: Project } = $props();
  let doing = $state<'edit' | 'delete'>();
  const contents = $derived(app.indexes.find(({ key }) => key === `project-${project.id}`)?.contents);
  const way = $derived.by(() => {
    if (documents.isSorting || documents.problem !== undefined || app.countingKey === undefined) return '';
    return documents.searched.has_project
      ? 'That is too much text to read at once, so it is searched for each message.'
      : 'The model reads all of the text at the start of each chat.';
  });
</script>

<section class="stack" aria-label={project.name} data-testid="project-page">
  <div class="row">
    <h1 class="grow truncate" title={project.name}>{project.name}</h1>
    <button class="button" onclick={() => (doing = 'edit')}>Edit project</button>
    <IconButton icon={Trash} label="Delete project" onclick={() => (doing = 'delete')} />
  </div>
  {#if project.instructions}<p class="instructions muted selectable">{project.instructions}</p>{/if}
  {#if project.paths.length === 0}
    <p class="muted">It has no files yet. Edit the project to add some.</p>
  {:else if contents}
    <p data-testid="project-files">
      It has {counted(contents.files, 'file')}. {contents.files > 0 ? way : ''}
    </p>
    {#if contents.problems.length > 0}
      <Fold title="{counted(contents.problems.length, 'file')} could not be read">
        {#each contents.problems as problem, index (index)}<p class="facts selectable">{problem}</p>{/each}
      </Fold>
    {/if}
  {/if}
  <div>
    <h2 class="eyebrow">Its chats</h2>
    {#key app.chats}
      {#await call('project_chats', { id: project.id }) then chats}
        {#each chats as { id, title } (id)}
          <button class="menu-item" data-testid="project-chat" onclick={() => openChat(id)}>
            <span class="truncate">{title}</span>
          </button>
        {:else}
          <p class="muted">Write a message below to start the first one.</p>
        {/each}
      {:catch error}
        <p class="error-text">{asFailure(error).message}</p>
      {/await}
    {/key}
  </div>
</section>
{#if doing === 'edit'}
  <ProjectDialog {project} onclose={() => (doing = undefined)} />
{:else if doing === 'delete'}
  <Dialog
    isDangerous
    title="Delete {project.name}?"
    confirm="Delete"
    onconfirm={() => call('delete_project', { id: project.id })}
    onclose={() => (doing = undefined)}
  >
    <p class="muted">
      Its instructions and its index are erased, and that cannot be undone. Its files and its chats stay.
    </p>
  </Dialog>
{/if}

<style>
  section {
    flex: 1;
    align-content: start;
    width: 100%;
    max-width: calc(var(--reading-width) + 2 * var(--space-5));
    min-height: 0;
    margin: 0 auto;
    padding: var(--space-1) var(--space-5);
    overflow-y: auto;
    overflow-wrap: anywhere;
  }

  h1 {
    font-size: var(--text-xl);
  }

  h2 {
    margin: var(--space-2) 0 var(--space-1);
  }

  .instructions {
    display: -webkit-box;
    overflow: hidden;
    white-space: pre-wrap;
    -webkit-box-orient: vertical;
    -webkit-line-clamp: 3;
    line-clamp: 3;
  }
</style>
