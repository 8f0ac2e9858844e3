<!-- The backend packs: what is installed, and how to get or remove each. -->
<script lang="ts">
  import { pickFile } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import type { Pack } from '../../bridge/types';
  import { bytes } from '../../components/format';
  import { attempt, showError } from '../../components/toasts.svelte';
  import Downloads from '../hub/Downloads.svelte';

  let isInstalling = $state(false);

  async function installFromFile() {
    const path = await pickFile('Open a backend pack', ['gz']).catch(showError);
    if (!path) return;
    isInstalling = true;
    await attempt('install_pack', { path });
    isInstalling = false;
  }

  function describe({ state, installed_bytes, suits }: Pack): string {
    if (state === 'installed') return `It is installed, and takes ${bytes(installed_bytes)}.`;
    const size = installed_bytes === null ? '' : ` It would take ${bytes(installed_bytes)} of the disk.`;
    return `${suits ? `It suits your ${suits}.` : 'This computer has no card that it is made for.'}${size}`;
  }
</script>

<section class="card stack" data-testid="backends">
  <div class="row heading">
    <div class="grow">
      <h2>Backends</h2>
      <p class="muted">
        The CPU and Vulkan are built in, and Vulkan runs nearly every graphics card. A pack adds CUDA for
        NVIDIA or ROCm for AMD, which may be faster.
      </p>
    </div>
    <button class="button" disabled={isInstalling} onclick={installFromFile}>
      {isInstalling ? 'Installing…' : 'Install from a file'}
    </button>
  </div>
  <ul class="stack">
    {#each app.state.survey?.packs ?? [] as pack (pack.name)}
      {const { name, label, state, problem, download_bytes } = $derived(pack)}
      {const isQueued = $derived(app.downloads.some((download) => download.pack === name))}
      <li class="row" data-pack={name} data-state={state}>
        <b>{label}</b>
        <p class={['grow selectable', problem ? 'error-text' : 'muted']}>{problem ?? describe(pack)}</p>
        {#if download_bytes !== null && !isQueued && state !== 'installed' && state !== 'unusable'}
          <button class="button small" onclick={() => attempt('download_pack', { name })}>
            Download {bytes(download_bytes)}
          </button>
        {/if}
        {#if state !== 'absent'}
          <button class="button small" onclick={() => attempt('remove_pack', { name })}>Remove</button>
        {/if}
      </li>
    {:else}
      <li class="muted">Looking for devices…</li>
    {/each}
  </ul>
  <Downloads onlyPacks />
</section>

<style>
  .heading {
    gap: var(--space-4);
  }

  h2 {
    margin-bottom: var(--space-1);
    font-size: var(--text-md);
  }

  b {
    flex: none;
    width: 56px;
  }
</style>
