<!-- What the model is given in place of the messages above. -->
<script lang="ts">
  import { call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import Dialog from '../../components/Dialog.svelte';
  import { attempt } from '../../components/toasts.svelte';

  const { message, summary }: { message: number; summary: string } = $props();
  let edited = $state<string>();
</script>

<section class="card stack" aria-label="Summary" data-testid="summary">
  <div class="row">
    <h2 class="grow">The model sees this summary in place of the messages above</h2>
    <button
      class="button small"
      aria-label="Edit the summary"
      disabled={app.isWriting}
      onclick={() => (edited = summary)}
    >
      Edit
    </button>
    <button
      class="button small"
      aria-label="Undo the summary"
      disabled={app.isWriting}
      onclick={() => attempt('edit_summary', { message, text: null })}
    >
      Undo
    </button>
  </div>
  <p class="selectable" data-testid="summary-text">{summary}</p>
</section>
{#if edited !== undefined}
  <Dialog
    title="Edit the summary"
    confirm="Save"
    isWide
    onconfirm={() => call('edit_summary', { message, text: edited ?? '' })}
    onclose={() => (edited = undefined)}
  >
    <textarea class="input" rows="12" aria-label="Summary" bind:value={edited}></textarea>
  </Dialog>
{/if}

<style>
  section {
    gap: var(--space-2);
    margin-top: var(--space-4);
    padding: var(--space-3);
    border-style: dashed;
  }

  h2 {
    color: var(--muted);
    font-size: var(--text-sm);
  }

  p {
    overflow-wrap: anywhere;
    white-space: pre-wrap;
  }
</style>
