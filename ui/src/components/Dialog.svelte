<!-- A modal question. It closes when `onconfirm` succeeds, and shows the reason when it does not. -->
<script lang="ts">
  import type { Snippet } from 'svelte';

  import { asFailure } from '../bridge';

  interface Props {
    title: string;
    confirm: string;
    isDangerous?: boolean;
    onconfirm: () => Promise<unknown>;
    onclose: () => void;
    children: Snippet;
  }

  const { title, confirm, isDangerous = false, onconfirm, onclose, children }: Props = $props();
  let dialog: HTMLDialogElement;
  let error = $state<string>();
  let isBusy = false;

  $effect(() => {
    dialog.showModal();
    dialog.querySelector('input')?.select();
  });

  async function onsubmit(event: SubmitEvent) {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    try {
      await onconfirm();
      dialog.close();
    } catch (failure) {
      error = asFailure(failure).message;
    }
    isBusy = false;
  }
</script>

<dialog class="card" aria-label={title} bind:this={dialog} {onclose}>
  <form {onsubmit} oninput={() => (error = undefined)}>
    <h2>{title}</h2>
    {@render children()}
    {#if error}<p class="error-text" role="alert">{error}</p>{/if}
    <div class="row">
      <button type="button" class="button" onclick={() => dialog.close()}>Cancel</button>
      <button class={['button', isDangerous ? 'danger' : 'primary']} data-testid="confirm">{confirm}</button>
    </div>
  </form>
</dialog>

<style>
  dialog {
    width: 420px;
    padding: var(--space-5);
    box-shadow: var(--shadow);
    color: inherit;
    overflow-wrap: anywhere;
  }

  dialog::backdrop {
    background: rgb(8 18 30 / 45%);
  }

  form {
    display: grid;
    gap: var(--space-3);
  }

  h2 {
    font-size: var(--text-lg);
  }

  .row {
    justify-content: flex-end;
    margin-top: var(--space-2);
  }
</style>
