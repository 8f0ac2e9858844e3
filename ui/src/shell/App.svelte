<!-- The window: rail, header, the current view and the settings beside it. -->
<script lang="ts">
  import { asFailure, subscribe } from '../bridge';
  import { app } from '../bridge/app.svelte';
  import type { Event, Failure } from '../bridge/types';
  import FailureCard from '../components/FailureCard.svelte';
  import Toasts from '../components/Toasts.svelte';
  import RaceNotice from '../features/backends/RaceNotice.svelte';
  import { attachDropped } from '../features/chat/attachments/attach';
  import HeldBackNotice from '../features/models/HeldBackNotice.svelte';
  import Welcome from '../features/models/Welcome.svelte';
  import Warnings from '../features/plan/Warnings.svelte';
  import UpdateNotice from '../features/preferences/UpdateNotice.svelte';
  import PresetDialog from '../features/presets/PresetDialog.svelte';
  import ReplacedNotice from '../features/settings/ReplacedNotice.svelte';
  import Shortcuts from '../features/shortcuts/Shortcuts.svelte';
  import { transfer } from '../features/transfer/transfer.svelte';
  import TuneNotice from '../features/tune/TuneNotice.svelte';
  import Alerts from './Alerts.svelte';
  import Header from './Header.svelte';
  import { later } from './later.svelte';
  import { layout } from './layout.svelte';
  import Rail from './Rail.svelte';
  import { LAZY_VIEWS } from './views';

  let connectionFailure = $state<Failure>();
  subscribe(receive).catch((error: unknown) => (connectionFailure = asFailure(error)));

  const hasChat = $derived(app.isConnected && Boolean(app.modelPath ?? app.chat ?? app.project));
  const hasPanel = $derived(app.isConnected && (layout.showsChats || layout.showsSettings));
  const { parts } = $derived(later);
  $effect(() => {
    if (hasChat || hasPanel || transfer.importing || transfer.exporting) void later.load();
  });

  function receive(event: Event) {
    if (event.type !== 'dropped') app.receive(event);
    else if (event.data === null) layout.showModels('library');
    else if (layout.view === 'chat' && app.modelPath) void attachDropped(event.data);
    else transfer.importing = { file: event.data };
  }

  /** The webview's own menu offers Back and Reload, which mean nothing here. */
  function oncontextmenu(event: MouseEvent) {
    const isInText = event.target instanceof Element && event.target.closest('input, textarea') !== null;
    if (!isInText && getSelection()?.isCollapsed) event.preventDefault();
  }
</script>

<svelte:window {oncontextmenu} />

{#if app.isConnected}
  <div class="window">
    <Rail />
    <Header />
    <div class="panes">
      {#if parts && layout.showsChats}<parts.ChatList />{/if}
      <main hidden={!layout.showsView}>
        {#if app.isTuning && layout.view !== 'tune'}<TuneNotice />{/if}
        <ReplacedNotice />
        <HeldBackNotice />
        <RaceNotice />
        <UpdateNotice />
        <Warnings />
        <Alerts />
        {#if layout.view !== 'chat'}
          {#await LAZY_VIEWS[layout.view]() then { default: View }}<View />{/await}
        {:else if hasChat}
          {#if parts}<parts.ChatView />{/if}
        {:else}
          <Welcome />
        {/if}
      </main>
      {#if parts && layout.showsSettings}<parts.SettingsPanel />{/if}
    </div>
  </div>
  <Shortcuts />
  <PresetDialog />
  {#if parts && transfer.importing}{#key transfer.importing}<parts.ImportDialog
        {...transfer.importing}
      />{/key}{/if}
  {#if parts && transfer.exporting}<parts.ExportDialog {...transfer.exporting} />{/if}
  <Toasts />
{:else if connectionFailure}
  <FailureCard failure={connectionFailure} />
{/if}

<style>
  .window {
    display: grid;
    grid-template: auto minmax(0, 1fr) / auto minmax(0, 1fr);
    height: 100%;
  }

  /* Zoomed in, the header can be scrolled away. */
  @media (height < 480px) {
    .window {
      grid-template-rows: auto 100%;
      overflow-y: auto;
    }
  }

  .panes {
    display: flex;
  }

  main {
    display: flex;
    flex: 1;
    flex-direction: column;
    min-width: 0;
  }

  main[hidden] {
    display: none;
  }

  .panes:has(> [hidden]) > :global(aside) {
    flex: 1;
  }
</style>
