<!-- The project that the open chat is in, and moving it to another. -->
<script lang="ts">
  import Folder from '@lucide/svelte/icons/folder';

  import { app } from '../../bridge/app.svelte';
  import Dropdown from '../../components/Dropdown.svelte';
  import { attempt } from '../../components/toasts.svelte';
</script>

<Dropdown
  label="The project of this chat"
  testid="project-menu"
  isAtEnd
  attributes={{ class: 'button small quiet', 'aria-pressed': app.project !== undefined }}
>
  {#snippet face()}<Folder /><span class="truncate">{app.project?.name ?? 'No project'}</span>{/snippet}
  {#snippet children(close: () => void)}
    {#each [{ id: null, name: 'No project' }, ...app.projects] as { id, name } (id)}
      <button
        class="menu-item"
        aria-current={id === app.draft.project}
        onclick={() => {
          close();
          void attempt('move_to_project', { project: id });
        }}
      >
        <span class="truncate">{name}</span>
      </button>
    {/each}
  {/snippet}
</Dropdown>
