<!-- Where a message is written. Its text is cleared only once Rust has stored it. -->
<script lang="ts">
  import ArrowUp from '@lucide/svelte/icons/arrow-up';
  import Paperclip from '@lucide/svelte/icons/paperclip';
  import Square from '@lucide/svelte/icons/square';

  import { call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import { percent } from '../../components/format';
  import IconButton from '../../components/IconButton.svelte';
  import { isComposing } from '../../components/keyboard';
  import { attempt } from '../../components/toasts.svelte';
  import DocumentsNote from '../documents/DocumentsNote.svelte';
  import ToolsMenu from '../tools/ToolsMenu.svelte';
  import { attachPasted, attachPicked } from './attachments/attach';
  import Attachments from './attachments/Attachments.svelte';
  import ContextUse from './ContextUse.svelte';
  import { readAheadOf } from './read-ahead.svelte';
  import { setUnsent, unsentIn } from './unsent';

  const MAX_HEIGHT = 200;

  let frame: HTMLElement;
  let box: HTMLTextAreaElement;
  let isSending = $state(false);
  const chat = $derived(app.chat?.id ?? null);
  const text = $derived(unsentIn(chat));
  const files = $derived(app.draft.attachments);
  const status = $derived(app.state.engine.status);
  const isWriting = $derived(app.isBusyIn(chat));

  const takesImages = $derived.by(() => {
    const { engine, settings } = app.state;
    return engine.status === 'ready' ? engine.loaded.takes_images : Boolean(settings.mmproj);
  });

  const obstacle = $derived.by(() => {
    if (isWriting) return undefined;
    if (status === 'loading' || app.state.preparing) return 'You can send once the model has loaded.';
    if (app.isSearching) return 'The output was wrong. You can send once other settings have been tried.';
    if (status === 'failed') return 'The engine is not running. Reload it to send.';
    if (!app.hasModel) return app.modelPath ? 'Load the model to send.' : 'Choose a model to send.';
    if (!takesImages && files.some(({ preview }) => preview !== null))
      return 'Images need a model with a projector.';
    return undefined;
  });
  const canSend = $derived(!obstacle && !isWriting && !isSending && (text.trim() !== '' || files.length > 0));

  const hint = $derived.by(() => {
    const ahead = app.live.reading_ahead;
    if (ahead) return `Reading ahead: ${percent(ahead.read_tokens / ahead.prompt_tokens)}`;
    return isWriting ? 'Esc stops the reply' : 'Shift+Enter: new line';
  });

  readAheadOf(() => text);

  async function send() {
    if (!canSend) return;
    const [from, sent] = [chat, text];
    isSending = true;
    setUnsent(from, sent);
    box.focus();
    const isStored = await attempt('send', { text: sent });
    isSending = false;
    // Whatever was typed meanwhile stays.
    const now = unsentIn(from);
    if (isStored && now.startsWith(sent)) setUnsent(from, now.slice(sent.length));
  }

  async function readAll(request: string) {
    const from = chat;
    await call('read_all', { text: request });
    setUnsent(from, '');
  }

  function stop() {
    box.focus();
    void attempt('stop', {});
  }

  function onkeydown(event: KeyboardEvent) {
    if (isComposing(event)) return;
    if (event.key === 'Escape' && isWriting) stop();
    if (event.key !== 'Enter' || event.shiftKey) return;
    event.preventDefault();
    void send();
  }

  $effect(() => {
    // Measuring shrinks the box for a moment. If the transcript grew with that, it would lose its place.
    frame.style.minHeight = `${frame.offsetHeight}px`;
    box.style.height = '';
    if (text) box.style.height = `${Math.min(box.scrollHeight, MAX_HEIGHT)}px`;
    // The box must be laid out at its new height before the frame lets go.
    box.getBoundingClientRect();
    frame.style.minHeight = '';
  });
</script>

<div class="composer" bind:this={frame}>
  {#if files.length > 0}<Attachments {files} isDraft />{/if}
  <DocumentsNote typed={text} canSend={!obstacle && !isWriting} onreadall={readAll} />
  <textarea
    id="composer"
    rows="1"
    aria-label="Message"
    aria-describedby="composer-note"
    placeholder="Write a message"
    data-testid="composer"
    bind:this={box}
    value={text}
    oninput={() => setUnsent(chat, box.value)}
    onpaste={attachPasted}
    {onkeydown}></textarea>
  <div class="row">
    <IconButton icon={Paperclip} label="Attach a file" onclick={attachPicked} />
    {#if app.tools.servers.length > 0}<ToolsMenu />{/if}
    <p id="composer-note" class={['grow truncate', { obstacle }]} data-testid="composer-note">
      {obstacle ?? hint}
    </p>
    <ContextUse />
    {#if isWriting}
      <button class="button" aria-label="Stop" data-testid="stop" onclick={stop}><Square /> Stop</button>
    {:else}
      <button class="button primary" aria-label="Send" data-testid="send" disabled={!canSend} onclick={send}>
        <ArrowUp /> Send
      </button>
    {/if}
  </div>
</div>

<style>
  .composer {
    container-type: inline-size;
    flex: none;
    width: calc(100% - 2 * var(--space-4));
    max-width: calc(var(--reading-width) + var(--space-4));
    margin: var(--space-2) auto var(--space-4);
    padding: var(--space-3) var(--space-2) var(--space-2) var(--space-3);
    border: 1px solid var(--line-strong);
    border-radius: var(--radius-lg);
    background: var(--raised);
  }

  .composer:focus-within {
    border-color: var(--accent);
  }

  textarea {
    display: block;
    width: 100%;
    padding: 0;
    border: 0;
    outline: 0;
    background: none;
    font-size: var(--text-lg);
    font-variant-numeric: normal;
    line-height: var(--space-5);
    resize: none;
  }

  .row {
    gap: var(--space-2);
    margin: var(--space-2) 0 0 -6px;
  }

  p {
    color: var(--muted);
    font-size: var(--text-sm);
  }

  .obstacle {
    color: var(--warn);
    white-space: normal;
  }

  @container (width < 480px) {
    p:not(.obstacle) {
      visibility: hidden;
    }
  }

  .button {
    width: 84px;
    padding: 0;
  }
</style>
