<!-- A message's files. Those of a draft show what they cost, and can be removed. -->
<script lang="ts">
  import FileText from '@lucide/svelte/icons/file-text';
  import X from '@lucide/svelte/icons/x';

  import type { Attachment } from '../../../bridge/types';
  import IconButton from '../../../components/IconButton.svelte';
  import { attempt } from '../../../components/toasts.svelte';
  import AttachmentCost from './AttachmentCost.svelte';

  const { files, isDraft = false }: { files: Attachment[]; isDraft?: boolean } = $props();
</script>

<ul class={{ draft: isDraft }} aria-label="Attached files">
  {#each files as { id, name, preview, index_key } (id)}
    <li class="row" data-testid="attachment">
      {#if preview === null}<FileText class="muted" />{:else}<img
          src="data:image/png;base64,{preview}"
          alt=""
        />{/if}
      <div>
        <p class="truncate" title={name}>{name}</p>
        {#if isDraft}<AttachmentCost {id} isImage={preview !== null} isLong={index_key !== null} />
        {:else if index_key !== null}<p class="muted">Too long to read at once</p>{/if}
      </div>
      {#if isDraft}<IconButton
          small
          icon={X}
          label="Remove {name}"
          onclick={() => attempt('detach', { id })}
        />{/if}
    </li>
  {/each}
</ul>

<style>
  ul {
    --picture: 72px;
    display: flex;
    flex-wrap: wrap;
    justify-content: end;
    gap: var(--space-2);
    margin: var(--space-4) 0 calc(-1 * var(--space-3));
  }

  .draft {
    --picture: 36px;
    justify-content: start;
    max-height: 104px;
    margin: 0 0 var(--space-2);
    overflow-y: auto;
  }

  li {
    max-width: min(260px, 100%);
    padding: var(--space-1) var(--space-2);
    border: 1px solid var(--line);
    border-radius: var(--space-2);
    background: var(--panel);
    font-size: var(--text-sm);
  }

  div {
    min-width: 0;
  }

  img {
    flex: none;
    width: var(--picture);
    height: var(--picture);
    border-radius: var(--space-1);
    object-fit: cover;
  }
</style>
