<!-- Every model that was found, to search and sort. -->
<script lang="ts">
  import FolderOpen from '@lucide/svelte/icons/folder-open';
  import Trash from '@lucide/svelte/icons/trash';
  import X from '@lucide/svelte/icons/x';

  import { call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import type { Entry } from '../../bridge/types';
  import Dialog from '../../components/Dialog.svelte';
  import { bytes, counted } from '../../components/format';
  import IconButton from '../../components/IconButton.svelte';
  import SearchBox from '../../components/SearchBox.svelte';
  import Select from '../../components/Select.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import { layout } from '../../shell/layout.svelte';
  import { browseForModel } from '../models/open-model';
  import AdapterList from './AdapterList.svelte';
  import LibraryRow from './LibraryRow.svelte';
  import { ORDERS, arranged, type Order } from './order';

  const PAGE = 100;

  let query = $state('');
  let order = $state<Order>('name');
  let pages = $state(1);
  let doomed = $state.raw<Entry>();

  const { listing, is_scanning, deletable } = $derived(app.library);
  const rows = $derived(arranged(listing.models, query, order));
  const adapters = $derived(
    listing.adapters.filter(({ name }) => name.toLowerCase().includes(query.trim().toLowerCase())),
  );
  const troubled = $derived(listing.folders.filter(({ problem }) => problem !== null).length);
</script>

<div class="row">
  <SearchBox label="Search your models" bind:value={query} />
  <Select width="180px" aria-label="Order" bind:value={order}>
    {#each Object.entries(ORDERS) as [value, label] (value)}<option {value}>{label}</option>{/each}
  </Select>
  <button class="button" onclick={browseForModel}><FolderOpen /> Open a file</button>
</div>

{#if rows.length > 0}
  <ul class="card list">
    {#each rows.slice(0, pages * PAGE) as entry (entry.path)}
      {const { path, name, sources } = $derived(entry)}
      <LibraryRow {entry}>
        <div class="action">
          {#if deletable.includes(path)}
            <IconButton icon={Trash} label="Delete {name}" onclick={() => (doomed = entry)} />
          {:else if sources.includes('opened')}
            <IconButton
              icon={X}
              label="Remove {name} from this list"
              onclick={() => attempt('forget_model', { path })}
            />
          {/if}
        </div>
      </LibraryRow>
    {/each}
  </ul>
{/if}

<div class="row muted">
  <p class="grow" role="status" data-testid="library-count">
    {query ? `${rows.length} of ` : ''}{counted(listing.models.length, 'model')}{is_scanning
      ? ' so far…'
      : '.'}
    {#if listing.models.length === 0 && !is_scanning}Download one, or add the folder that holds yours.{/if}
    {#if troubled > 0}{counted(troubled, 'folder')} could not be searched whole: see Folders.{/if}
  </p>
  {#if rows.length > pages * PAGE}<button class="button" onclick={() => pages++}>Show more</button>{/if}
  {#if listing.models.length === 0 && !is_scanning}
    <button class="button" onclick={() => layout.showModels('folders')}>Add a folder</button>
    <button class="button primary" onclick={() => layout.showModels('hub')}>Download one</button>
  {/if}
</div>

{#if adapters.length > 0}<AdapterList {adapters} />{/if}

{#if doomed}
  {const { path, name, size_bytes } = $derived(doomed)}
  <Dialog
    isDangerous
    title="Delete {name}?"
    confirm="Delete"
    onconfirm={() => call('delete_model', { path })}
    onclose={() => (doomed = undefined)}
  >
    <p class="muted">This frees {bytes(size_bytes)}, and cannot be undone. Your chats and presets stay.</p>
  </Dialog>
{/if}

<style>
  .action {
    flex: none;
    width: var(--control);
    margin: 0 calc(-1 * var(--space-1)) 0 calc(-1 * var(--space-2));
  }
</style>
