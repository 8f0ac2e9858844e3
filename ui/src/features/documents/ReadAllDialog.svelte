<!-- Before a long file is read from end to end: what for, and how long that will take. -->
<script lang="ts">
  import { untrack } from 'svelte';

  import { asFailure, call } from '../../bridge';
  import Dialog from '../../components/Dialog.svelte';
  import { counted, duration } from '../../components/format';

  interface Props {
    typed: string;
    onconfirm: (text: string) => Promise<unknown>;
    onclose: () => void;
  }

  const { typed, onconfirm, onclose }: Props = $props();
  let text = $state(untrack(() => typed) || 'Summarize this document.');
</script>

<Dialog
  title="Read all of it"
  confirm="Start reading"
  canConfirm={text.trim() !== ''}
  onconfirm={() => onconfirm(text)}
  {onclose}
>
  {#await call('estimate_reading', {})}
    <p class="muted">Working out how long it will take…</p>
  {:then { parts, seconds }}
    <p data-testid="reading-estimate">
      The model reads the text in {counted(parts, 'part')}, takes notes on each, and answers from its notes.
      {seconds === null
        ? 'How long that takes is unknown, since the model is busy or not loaded, or its speed cannot be predicted.'
        : `That should take up to ${duration(seconds)}.`}
      You can stop it at any time.
    </p>
  {:catch error}
    <p class="error-text">{asFailure(error).message}</p>
  {/await}
  <textarea class="input" rows="3" aria-label="What the model should do" bind:value={text}></textarea>
</Dialog>
