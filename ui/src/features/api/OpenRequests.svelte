<!-- The requests that are being answered or are waiting, each with its progress and a Cancel. -->
<script lang="ts">
  import type { OpenRequest, RequestStage } from '../../bridge/types';
  import { counted, duration, grouped, speed } from '../../components/format';
  import Progress from '../../components/Progress.svelte';
  import { attempt } from '../../components/toasts.svelte';

  const { requests }: { requests: OpenRequest[] } = $props();

  function describe(stage: RequestStage): string {
    if (stage.status === 'waiting') return 'Waiting for its turn';
    if (stage.status === 'embedding') return 'Making embeddings';
    if (stage.status === 'writing') {
      const pace = stage.tokens_per_second === null ? '' : ` at ${speed(stage.tokens_per_second)}`;
      return `Writing: ${counted(stage.generated_tokens, 'token')}${pace}`;
    }
    const left = stage.seconds_left ? `, about ${duration(stage.seconds_left)} left` : '';
    return `Reading: ${grouped(stage.read_tokens)} of ${counted(stage.prompt_tokens, 'token')}${left}`;
  }
</script>

<ul class="stack" aria-label="Open requests">
  {#each requests as { id, client, route, model, seconds, stage } (id)}
    <li class="row" data-testid="open-request" data-stage={stage.status}>
      <div class="grow">
        <p class="truncate">{client} <span class="facts">{route}</span></p>
        <p class="facts truncate">{[describe(stage), model, `${seconds} s`].filter(Boolean).join(' · ')}</p>
        {#if stage.status === 'reading'}
          <Progress fraction={stage.read_tokens / stage.prompt_tokens} label="Reading the prompt" />
        {/if}
      </div>
      <button
        class="button small"
        aria-label="Cancel the request of {client}"
        data-testid="cancel-request"
        onclick={() => attempt('cancel_request', { id })}
      >
        Cancel
      </button>
    </li>
  {/each}
</ul>

<style>
  ul {
    gap: var(--space-2);
    max-height: 320px;
    padding-bottom: var(--space-3);
    overflow-y: auto;
    border-bottom: 1px solid var(--line);
    list-style: none;

    --progress-height: 4px;
  }

  .grow {
    min-width: 0;
  }
</style>
