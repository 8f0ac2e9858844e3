<!-- The passages that a reply was given. A click opens each. -->
<script lang="ts">
  import type { ReplySource } from '../../bridge/types';
  import Dialog from '../../components/Dialog.svelte';
  import { placeOf } from './steps';

  const { sources }: { sources: ReplySource[] } = $props();
  let opened = $state.raw<ReplySource>();
  const label = $derived(sources[0]?.is_notes ? 'Notes given' : 'Passages given');
</script>

<div class="sources" role="group" aria-label={label}>
  <span class="muted">{label}:</span>
  {#each sources as source, index (index)}
    {const isOfSameFile = $derived(source.page !== null && sources[index - 1]?.file === source.file)}
    <button
      class="badge truncate"
      aria-label={placeOf(source)}
      title={placeOf(source)}
      data-testid="source"
      onclick={() => (opened = source)}
    >
      {isOfSameFile ? `page ${source.page ?? ''}` : placeOf(source)}
    </button>
  {/each}
</div>
{#if opened}
  <Dialog title={placeOf(opened)} isWide onclose={() => (opened = undefined)}>
    {#if opened.is_notes}<p class="muted">
        These are the model's own notes on this part, and may be wrong.
      </p>{/if}
    <p class="passage selectable" data-testid="passage">{opened.text}</p>
  </Dialog>
{/if}

<style>
  .sources {
    display: flex;
    flex-wrap: wrap;
    align-items: center;
    gap: var(--space-1);
    margin-top: var(--space-2);
    font-size: var(--text-sm);
  }

  button {
    max-width: min(260px, 100%);
    min-height: var(--space-5);
  }

  button:hover {
    text-decoration: underline;
  }

  .passage {
    line-height: var(--space-5);
    white-space: pre-wrap;
  }
</style>
