<!-- A modal question. It closes when `onconfirm` succeeds, and shows the reason when it does not. -->
<script lang="ts">
  import type { Snippet } from 'svelte';

  import { asFailure } from '../bridge';

  interface Props {
    title: string;
    /** Without it the dialog only tells, and has one button. */
    confirm?: string;
    /** For a question to which "Cancel" would be an unclear answer. */
    decline?: string;
    isDangerous?: boolean;
    isWide?: boolean;
    canConfirm?: boolean;
    onconfirm?: () => Promise<unknown>;
    onclose: () => void;
    children: Snippet;
  }

  const {
    title,
    confirm,
    decline = 'Cancel',
    isDangerous = false,
    isWide = false,
    canConfirm = true,
    onconfirm,
    onclose,
    children,
  }: Props = $props();
  let dialog: HTMLDialogElement;
  let error = $state<string>();
  let isBusy = false;

  $effect(() => {
    dialog.showModal();
    dialog.querySelector('input')?.select();
  });

  async function onsubmit(event: SubmitEvent) {
    event.preventDefault();
    if (isBusy || !canConfirm) return;
    isBusy = true;
    try {
      await onconfirm?.();
      dialog.close();
    } catch (failure) {
      error = asFailure(failure).message;
    }
    isBusy = false;
  }
</script>

<dialog class={['card', { wide: isWide }]} aria-label={title} bind:this={dialog} {onclose}>
  <form {onsubmit} oninput={() => (error = undefined)}>
    <h2>{title}</h2>
    {@render children()}
    {#if error}<p class="error-text" role="alert">{error}</p>{/if}
    <div class="answers row">
      <button type="button" class="button" onclick={() => dialog.close()}>
        {confirm ? decline : 'Close'}
      </button>{#if confirm}
        <button
          class={['button', isDangerous ? 'danger' : 'primary']}
          data-testid="confirm"
          disabled={!canConfirm}
        >
          {confirm}
        </button>{/if}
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

  .wide {
    width: 800px;
  }

  /* Its buttons stay in sight while the rest scrolls. */
  .wide .answers {
    position: sticky;
    bottom: calc(-1 * var(--space-5));
    margin-bottom: calc(-1 * var(--space-5));
    padding: var(--space-3) 0 var(--space-4);
    background: var(--raised);
  }

  dialog::backdrop {
    background: rgb(8 18 30 / 45%);
  }

  form {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: var(--space-3);
  }

  h2 {
    font-size: var(--text-lg);
  }

  .answers {
    justify-content: flex-end;
    margin-top: var(--space-2);
  }
</style>
