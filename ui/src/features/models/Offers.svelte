<!-- The two ways to get a model: a file of one's own, or the starter. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import FolderOpen from '@lucide/svelte/icons/folder-open';

  import { app } from '../../bridge/app.svelte';
  import { bytes, percent } from '../../components/format';
  import Progress from '../../components/Progress.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import { describeRetry } from '../hub/retry';
  import { browseForModel } from './open-model';

  const { download } = $derived(app.state);
  const fraction = $derived(download?.total_bytes ? download.done_bytes / download.total_bytes : null);
  const stage = $derived.by(() => {
    if (!download || fraction === null) return 'Connecting…';
    if (download.converting) return `Converting: ${percent(fraction)}`;
    return `${bytes(download.done_bytes)} of ${bytes(download.total_bytes)}`;
  });
</script>

<div class="offers">
  <section class="card">
    <h2 class="row"><span class="tile"><FolderOpen /></span> I have a model</h2>
    <p class="muted">A model is a file that ends in .gguf. Choose one, or drop it anywhere on this window.</p>
    <button class="button" data-testid="open-model" onclick={browseForModel}>Open a GGUF file</button>
  </section>
  <section class="card">
    <h2 class="row"><span class="tile"><Download /></span> I just want to try it</h2>
    <p class="muted">
      {app.constants.starter_name} is a small model for trying the app: quick, and often wrong. About 390&nbsp;MB.
    </p>
    {#if download}
      <div class="stack" data-testid="download">
        {#if download.retry}<p class="facts">{describeRetry(download.retry)}</p>{/if}
        <div class="download row">
          <div class="grow">
            <p class="muted truncate">{stage}</p>
            <Progress label="Getting the starter model" {fraction} />
          </div>
          <button
            class="button"
            aria-label="Cancel the download"
            title="What has arrived is kept for the next try"
            onclick={() => attempt('cancel_download', {})}
          >
            Cancel
          </button>
        </div>
      </div>
    {:else}
      <button class="button" data-testid="get-starter" onclick={() => attempt('get_starter', {})}>
        Get a starter model
      </button>
    {/if}
  </section>
</div>

<style>
  .offers {
    display: grid;
    grid-template-columns: repeat(auto-fit, minmax(250px, 1fr));
    gap: var(--space-4);
  }

  .card {
    display: grid;
    grid-template: auto 1fr auto / minmax(0, 1fr);
    gap: var(--space-3);
  }

  h2 {
    gap: var(--space-3);
    font-size: var(--text-lg);
  }

  .tile {
    display: flex;
    padding: var(--space-2);
    border-radius: var(--space-2);
    background: var(--accent-soft);
    color: var(--accent);
  }

  .download {
    gap: var(--space-3);
    height: var(--control);
  }

  .download p {
    margin-bottom: var(--space-1);
    font-size: var(--text-sm);
  }
</style>
