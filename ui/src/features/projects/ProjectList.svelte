<!-- The projects, above the chats. -->
<script lang="ts">
  import Folder from '@lucide/svelte/icons/folder';
  import FolderPlus from '@lucide/svelte/icons/folder-plus';

  import { app } from '../../bridge/app.svelte';
  import IconButton from '../../components/IconButton.svelte';
  import { openProject } from './open-project';
  import ProjectDialog from './ProjectDialog.svelte';

  let isMaking = $state(false);
</script>

<div class="head row">
  <h2 class="eyebrow grow">Projects</h2>
  <IconButton small icon={FolderPlus} label="New project" onclick={() => (isMaking = true)} />
</div>
{#each app.projects as { id, name } (id)}
  <button
    class="project row"
    title={name}
    aria-current={app.chat === null && app.project?.id === id}
    data-testid="project"
    onclick={() => openProject(id)}
  >
    <Folder class="muted" /><span class="truncate">{name}</span>
  </button>
{/each}
{#if isMaking}<ProjectDialog onclose={() => (isMaking = false)} />{/if}

<style>
  .head {
    padding: var(--space-2) var(--space-1) 0 var(--space-2);
  }

  .project {
    width: 100%;
    height: var(--space-6);
    padding: 0 var(--space-2);
    border-radius: var(--radius);
    outline-offset: -2px;
  }

  .project:hover {
    background: var(--hover);
  }

  .project[aria-current='true'] {
    background: var(--accent-soft);
  }
</style>
