<!-- What is always in view: the model, the preset, the engine and the load bars. -->
<script lang="ts">
  import PanelLeft from '@lucide/svelte/icons/panel-left';
  import SlidersHorizontal from '@lucide/svelte/icons/sliders-horizontal';

  import { app } from '../bridge/app.svelte';
  import IconButton from '../components/IconButton.svelte';
  import LoadBars from '../features/dashboard/LoadBars.svelte';
  import EngineStatus from '../features/models/EngineStatus.svelte';
  import ModelMenu from '../features/models/ModelMenu.svelte';
  import PresetMenu from '../features/presets/PresetMenu.svelte';
  import TuneStatus from '../features/tune/TuneStatus.svelte';
  import { layout } from './layout.svelte';

  const { showsSettings } = $derived(layout);
</script>

<header>
  <div class="row">
    {#if app.modelPath ?? app.chats.length > 0}
      <!-- In every view, so that the menus keep their place. -->
      <IconButton
        icon={PanelLeft}
        disabled={!layout.hasChats}
        label={layout.showsChats ? 'Hide the chat list' : 'Show the chat list'}
        onclick={() => layout.showChats(!layout.showsChats)}
      />
    {/if}
    <ModelMenu />
    <PresetMenu />
    {#if app.isTuning}<TuneStatus />{:else}<EngineStatus />{/if}
    <button
      class="button"
      aria-label="Settings"
      aria-pressed={showsSettings}
      title="Settings (Ctrl+,)"
      onclick={() => layout.showSettings(!showsSettings)}
    >
      <SlidersHorizontal />
      <span class="word">Settings</span>
      {#if app.state.unapplied.length > 0}<span class="waiting" title="Changes wait for Apply"></span>{/if}
    </button>
  </div>
  <LoadBars />
</header>

<style>
  header {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: var(--space-2);
    padding: var(--space-3) var(--space-4) var(--space-2);
    border-bottom: 1px solid var(--line);
  }

  .waiting {
    width: 6px;
    height: 6px;
    border-radius: 50%;
    background: var(--part-cache);
  }

  @media (max-width: 1100px) {
    .word {
      display: none;
    }
  }

  @media (width < 760px) {
    .row {
      flex-wrap: wrap;
    }
    header {
      padding: var(--space-2) var(--space-2) 0;
    }
  }
</style>
