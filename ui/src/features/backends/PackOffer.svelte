<!-- Offers the backend pack that suits a card of this computer. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import { bytes } from '../../components/format';
  import { attempt } from '../../components/toasts.svelte';
  import { layout } from '../../shell/layout.svelte';

  const pack = $derived(app.state.survey?.packs.find(({ state, suits }) => state === 'absent' && suits));
  const isQueued = $derived(app.downloads.some((download) => download.pack === pack?.name));
</script>

{#if pack}
  <div class="row muted" data-testid="pack-offer">
    <p class="grow">The {pack.label} pack suits your {pack.suits}, and may be faster than Vulkan.</p>
    {#if pack.download_bytes === null || isQueued}
      <button class="button small" onclick={() => layout.show('preferences')}>
        {isQueued ? 'Show its download' : 'Show the backends'}
      </button>
    {:else}
      <button class="button small" onclick={() => attempt('download_pack', { name: pack.name })}>
        Download {bytes(pack.download_bytes)}
      </button>
    {/if}
  </div>
{/if}

<style>
  div {
    flex-wrap: wrap;
    font-size: var(--text-sm);
  }

  p {
    flex-basis: 200px;
  }
</style>
