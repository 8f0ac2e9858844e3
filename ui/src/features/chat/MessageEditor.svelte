<!-- Changes a message's text. The result is a new version, and the old one keeps what followed it. -->
<script lang="ts">
  import { untrack } from 'svelte';

  import { app } from '../../bridge/app.svelte';
  import type { Message } from '../../bridge/types';
  import { isComposing } from '../../components/keyboard';
  import { attempt } from '../../components/toasts.svelte';

  const { message, onclose }: { message: Message; onclose: () => void } = $props();
  let text = $state(untrack(() => message.text));
  const isQuestion = $derived(message.role === 'user');
  const isFree = $derived(isQuestion ? app.canWrite : !app.isWriting);
  const canSave = $derived(isFree && (text.trim() !== '' || message.attachments.length > 0));

  async function save() {
    if (
      canSave &&
      (await attempt(isQuestion ? 'edit_question' : 'edit_reply', { message: message.id, text }))
    )
      onclose();
  }

  function onkeydown(event: KeyboardEvent) {
    if (isComposing(event)) return;
    if (event.key === 'Escape') onclose();
    if (event.key !== 'Enter' || event.shiftKey) return;
    event.preventDefault();
    void save();
  }
</script>

<textarea
  class={['input', { question: isQuestion }]}
  rows={Math.min(text.split('\n').length + Math.ceil(text.length / 60) + 1, 12)}
  aria-label={isQuestion ? 'Your message' : 'The reply'}
  bind:value={text}
  {onkeydown}
  {@attach (box: HTMLElement) => box.focus()}></textarea>
<div class="row">
  <button class="button" onclick={onclose}>Cancel</button>
  <button class="button primary" disabled={!canSave} onclick={save}>
    {isQuestion ? 'Send' : 'Save'} as a new version
  </button>
</div>

<style>
  textarea {
    font-size: var(--text-lg);
  }

  .question {
    margin-top: var(--space-4);
  }

  .row {
    justify-content: end;
    margin-top: var(--space-2);
  }
</style>
