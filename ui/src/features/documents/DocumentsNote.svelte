<!-- In the composer: how files that are too long for the context will reach the model. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import { percent } from '../../components/format';
  import { attempt } from '../../components/toasts.svelte';
  import IndexProgress from './IndexProgress.svelte';
  import ReadAllDialog from './ReadAllDialog.svelte';
  import { documents, followDocuments } from './searched.svelte';

  interface Props {
    typed: string;
    canSend: boolean;
    onreadall: (text: string) => Promise<unknown>;
  }

  const { typed, canSend, onreadall }: Props = $props();
  let isAsking = $state(false);
  const { searched, problem } = $derived(documents);
  const keys = $derived([...searched.keys, `project-${app.project?.id ?? ''}`]);
  const busy = $derived(
    app.indexes.filter(
      ({ key, step, is_stopped, failure }) => keys.includes(key) && (step ?? failure ?? is_stopped),
    ),
  );
  const download = $derived(app.downloads.find(({ name }) => name === app.constants.embedder_name));

  followDocuments();
</script>

{#if searched.keys.length > 0 || busy.length > 0 || problem}
  <div class="note">
    {#if problem}<p class="error-text">{problem}</p>{/if}
    {#if searched.keys.length > 0}
      <p class="muted" data-testid="searched">
        The model gets the passages that best match your message, by their words{searched.embedder
          ? ' and their meaning'
          : ''}.
        {#if searched.has_attachment}
          <button disabled={!canSend} data-testid="read-all" onclick={() => (isAsking = true)}>
            Read all of it
          </button>
        {/if}
        {#if !searched.embedder && !download}
          <button
            title="Downloads {app.constants
              .embedder_name}, a small model for English that finds passages which use other words."
            data-testid="get-embedder"
            onclick={() => attempt('get_embedder', {})}
          >
            Search by meaning too (91 MB download)
          </button>
        {/if}
      </p>
      {#if download?.failure}
        <p class="error-text">
          {download.failure.message}
          <button onclick={() => attempt('get_embedder', {})}>Try again</button>
        </p>
      {:else if download && !searched.embedder}
        <p class="muted">
          Downloading {download.name}: {percent(download.done_bytes / download.total_bytes)}
        </p>
      {/if}
    {/if}
    {#each busy as index (index.key)}<IndexProgress {index} />{/each}
  </div>
{/if}
{#if isAsking}<ReadAllDialog {typed} onconfirm={onreadall} onclose={() => (isAsking = false)} />{/if}

<style>
  .note {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: var(--space-1);
    margin-bottom: var(--space-2);
    font-size: var(--text-sm);
    line-height: 18px;
  }

  button {
    margin-right: var(--space-2);
    color: var(--accent);
    font-weight: 500;
  }

  button:disabled {
    color: var(--muted);
  }

  button:enabled:hover {
    text-decoration: underline;
  }
</style>
