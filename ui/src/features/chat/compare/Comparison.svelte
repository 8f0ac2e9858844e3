<!-- Two presets' answers side by side, with their speeds. -->
<script lang="ts">
  import { app } from '../../../bridge/app.svelte';
  import type { Comparison } from '../../../bridge/types';
  import { attempt } from '../../../components/toasts.svelte';
  import { details, ending, figures } from '../replies';
  import Reply from '../Reply.svelte';

  const { comparison }: { comparison: Comparison } = $props();
</script>

<section aria-label="Comparison" data-testid="comparison">
  <div class="sides">
    {#each comparison.replies as reply, index (reply.id)}
      {const preset = $derived(comparison.presets[index])}
      {const live = $derived(app.liveReply(reply.id))}
      {const isLive = $derived(live !== undefined)}
      {const usage = $derived((live ?? reply).usage)}
      <div class="card">
        <h2 class="truncate" title={preset}>{preset}</h2>
        <div class="grow"><Reply message={reply} isLast isCompared /></div>
        <p class="facts" title={usage && details(usage)} data-testid="side-figures">
          {#if !isLive}{reply.model}<br />{/if}
          {#if usage?.generated_tokens}<strong>{figures(usage).slice(0, 2).join(' · ')}</strong><br />First
            token after {usage.prompt_seconds.toFixed(2)} s{/if}
        </p>
        {#if !isLive && reply.text}
          <p class="facts">{ending(reply)}</p>
          <button
            class="button"
            disabled={app.isWriting}
            onclick={() => attempt('end_comparison', { keep: reply.id })}
          >
            Keep this one
          </button>
        {/if}
      </div>
    {/each}
  </div>
  <button class="button small quiet" onclick={() => attempt('end_comparison', { keep: null })}>
    End the comparison
  </button>
</section>

<style>
  .sides {
    display: grid;
    grid-template-columns: repeat(2, minmax(0, 1fr));
    gap: var(--space-3);
    margin: var(--space-3) 0 var(--space-2);
  }

  .card {
    --text-lg: var(--text-md);
    display: flex;
    flex-direction: column;
    gap: var(--space-1);
    padding: var(--space-3);
  }

  strong {
    color: var(--text);
  }

  h2 {
    flex: none;
    font-size: var(--text-md);
  }
</style>
