<!-- What holds for every model and preset. -->
<script lang="ts">
  import { call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import type { SavedContexts } from '../../bridge/types';
  import { bytes, counted } from '../../components/format';
  import OptionCard from '../../components/OptionCard.svelte';
  import Page from '../../components/Page.svelte';
  import Select from '../../components/Select.svelte';
  import { attempt, showError } from '../../components/toasts.svelte';
  import { layout } from '../../shell/layout.svelte';
  import Backends from '../backends/Backends.svelte';
  import { exportAllChats, importChats } from '../chat/chat-files';
  import TokenForm from '../hub/TokenForm.svelte';
  import IdleUnload from './IdleUnload.svelte';
  import Updates from './Updates.svelte';

  /** The engine writes them in the background. */
  const REFRESH_MS = 2000;

  let saved = $state<SavedContexts>();
  const refresh = () => call('saved_contexts', {}).then((answer) => (saved = answer), showError);

  $effect(() => {
    void refresh();
    const timer = setInterval(() => void refresh(), REFRESH_MS);
    return () => clearInterval(timer);
  });
</script>

<Page title="Preferences" lead="These hold for every model and preset.">
  <Backends />
  <OptionCard title="Zoom" control="zoom" help="The size of the text, and of everything around it.">
    <Select
      id="zoom"
      width="140px"
      bind:value={() => app.state.zoom_percent, (percent) => attempt('set_zoom', { percent })}
    >
      {#each app.constants.zoom_percents as percent (percent)}<option value={percent}>
          {percent}%
        </option>{/each}
    </Select>
  </OptionCard>
  <OptionCard title="Keyboard shortcuts" help="F1 shows them from anywhere.">
    <button class="button" onclick={() => (layout.showsShortcuts = true)}>Show the list</button>
  </OptionCard>
  <OptionCard
    title="Read ahead"
    control="read-ahead"
    help="The model reads a chat when you open it, and your message while you type, so that the reply starts sooner. It uses the processor meanwhile, and rests while a seed is set."
  >
    <input
      id="read-ahead"
      type="checkbox"
      role="switch"
      checked={app.state.reads_ahead}
      onchange={({ currentTarget }) => attempt('set_read_ahead', { is_on: currentTarget.checked })}
    />
  </OptionCard>
  <IdleUnload />
  <OptionCard
    title="Chats"
    help="The file holds every version of each message, and its attachments. An import adds to your chats."
  >
    <button class="button" disabled={app.chats.length === 0} onclick={exportAllChats}>Export all</button>
    <button class="button" onclick={importChats}>Import</button>
  </OptionCard>
  <OptionCard
    title="Saved contexts"
    help="What a model has read of each chat is kept on disk, and deleted with the chat. Clearing them loses no message. The setting “Chats on disk” limits their size."
  >
    <span class="size" data-testid="saved-contexts" data-files={saved?.files}>
      {#if saved}{saved.files === 0
          ? 'None'
          : `${bytes(saved.bytes)} in ${counted(saved.files, 'file')}`}{/if}
    </span>
    <button
      class="button"
      data-testid="clear-contexts"
      disabled={!saved?.files}
      onclick={() => attempt('clear_contexts', {}).then(refresh)}
    >
      Clear
    </button>
  </OptionCard>
  <section class="card stack">
    <div>
      <h2>Hugging Face token</h2>
      <p class="muted">
        Only gated and private models need one. It is kept in your system's keyring, and sent to Hugging Face
        alone.
      </p>
    </div>
    <TokenForm canRemove />
  </section>
  <Updates />
  <section class="card">
    <h2>Data folder</h2>
    <p class="muted">Chats, presets, downloads and saved contexts are kept in</p>
    <p class="selectable">{app.constants.data_folder}</p>
  </section>
</Page>

<style>
  h2 {
    margin-bottom: var(--space-1);
    font-size: var(--text-md);
  }

  p {
    overflow-wrap: anywhere;
  }

  .size {
    white-space: nowrap;
  }
</style>
