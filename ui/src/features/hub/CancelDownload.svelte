<!-- The question before a download's unfinished parts are deleted. -->
<script lang="ts">
  import { call } from '../../bridge';
  import type { QueuedDownload } from '../../bridge/types';
  import Dialog from '../../components/Dialog.svelte';
  import { bytes } from '../../components/format';

  const { download, onclose }: { download: QueuedDownload; onclose: () => void } = $props();
  const { path, name, status, done_bytes, discardable_bytes } = $derived(download);
  const kept = $derived(done_bytes - discardable_bytes);
</script>

<Dialog
  isDangerous
  title="Cancel the download of {name}?"
  confirm={discardable_bytes > 0 ? `Delete ${bytes(discardable_bytes)}` : 'Cancel it'}
  decline="Keep it"
  onconfirm={() => call('remove_download', { path })}
  {onclose}
>
  <p class="muted">
    {#if discardable_bytes > 0}
      This deletes {bytes(discardable_bytes)} that you would have to download again, and cannot be undone.
    {:else}
      Nothing is deleted.
    {/if}
    {#if kept > 0}Files that are whole, or that another download needs, stay ({bytes(kept)}).{/if}
    {#if status === 'running'}To stop for now and go on later, pause it instead.{/if}
  </p>
</Dialog>
