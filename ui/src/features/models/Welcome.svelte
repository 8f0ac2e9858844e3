<!-- The first view: this computer's hardware, and how to get a model. -->
<script lang="ts">
  import Cpu from '@lucide/svelte/icons/cpu';
  import Gpu from '@lucide/svelte/icons/gpu';
  import MemoryStick from '@lucide/svelte/icons/memory-stick';

  import { app } from '../../bridge/app.svelte';
  import { bytes, counted } from '../../components/format';
  import Logo from '../../components/Logo.svelte';
  import { layout } from '../../shell/layout.svelte';
  import PackOffer from '../backends/PackOffer.svelte';
  import Downloads from '../hub/Downloads.svelte';
  import Suggestions from '../hub/Suggestions.svelte';
  import LibraryRow from '../library/LibraryRow.svelte';
  import { arranged } from '../library/order';
  import { transfer } from '../transfer/transfer.svelte';
  import Offers from './Offers.svelte';

  const MOST_SHOWN = 3;

  const { hardware } = $derived(app.constants);
  const found = $derived(
    arranged(app.library.listing.models, '', 'newest').filter(({ problem }) => !problem),
  );
</script>

<div class="scroller" data-testid="welcome">
  <div class="welcome">
    <header>
      <Logo size={48} />
      <h1>Welcome to Plimsoll</h1>
      <p class="muted">
        Chat with a language model on this computer, and see how much of its memory that takes.
      </p>
    </header>
    {#if found.length > 0}
      <section class="stack">
        <div class="row">
          <h2 class="eyebrow grow">Already on this computer</h2>
          {#if found.length > MOST_SHOWN}
            <button class="button small" onclick={() => layout.showModels('library')}>
              See all {found.length}
            </button>
          {/if}
        </div>
        <ul class="card list">
          {#each found.slice(0, MOST_SHOWN) as entry (entry.path)}<LibraryRow {entry} />{/each}
        </ul>
      </section>
    {/if}
    <Downloads />
    <Suggestions onlyBest />
    <Offers />
    <p class="row import muted">
      Have a llama-server command, or settings from another app?
      <button class="button small" data-testid="welcome-import" onclick={() => (transfer.importing = {})}>
        Import them
      </button>
    </p>
    <ul class="hardware muted selectable" aria-label="This computer" data-testid="hardware">
      <li class="row"><Cpu /> {hardware.cpu}, {counted(hardware.physical_cores, 'core')}</li>
      <li class="row"><MemoryStick /> {bytes(hardware.ram_total_bytes)} of RAM</li>
      {#each hardware.gpus as gpu, index (index)}
        <li class="row"><Gpu /> {gpu}</li>
      {:else}
        <li class="row"><Gpu /> No graphics card could be read</li>
      {/each}
    </ul>
    <PackOffer />
  </div>
</div>

<style>
  .scroller {
    display: flex;
    flex: 1;
    overflow-y: auto;
    contain: strict;
  }

  .welcome {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: var(--space-4);
    width: 100%;
    max-width: 760px;
    margin: auto;
    padding: var(--space-5);
  }

  header {
    display: grid;
    justify-items: center;
    gap: var(--space-2);
    text-align: center;
  }

  h1 {
    font-size: var(--text-2xl);
  }

  .import {
    justify-content: center;
  }

  .hardware {
    display: flex;
    flex-wrap: wrap;
    justify-content: center;
    gap: var(--space-2) var(--space-5);
    font-size: var(--text-sm);
  }
</style>
