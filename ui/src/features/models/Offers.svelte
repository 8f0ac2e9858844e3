<!-- The two ways to get a model: a file of one's own, or the starter. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import FolderOpen from '@lucide/svelte/icons/folder-open';
  import { tick } from 'svelte';

  import { app } from '../../bridge/app.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import { browseForModel } from './open-model';

  const isQueued = $derived(app.downloads.some(({ is_starter }) => is_starter));

  /** The focus follows it to the list of downloads, which may be out of sight. */
  async function getStarter() {
    await attempt('get_starter', {});
    await tick();
    document.querySelector<HTMLElement>('[data-starter=true] button')?.focus();
  }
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
    {#if isQueued}
      <p>It is among the downloads above, and opens when it has arrived.</p>
    {:else}
      <button class="button" data-testid="get-starter" onclick={getStarter}>Get a starter model</button>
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
</style>
