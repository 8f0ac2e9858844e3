<!-- A reply's calls, each with its result or the question whether to run it. -->
<script lang="ts">
  import Wrench from '@lucide/svelte/icons/wrench';

  import { app } from '../../bridge/app.svelte';
  import type { Approval, Message } from '../../bridge/types';
  import { attempt } from '../../components/toasts.svelte';

  const STATUSES = { done: 'Result', failed: 'Failed', denied: 'Denied' };

  const { message, isLast }: { message: Message; isLast: boolean } = $props();
  const next = $derived(message.calls.findIndex(({ result }) => result === null));
  const isRunning = $derived(app.tools.calling.some((call) => call.message === message.id));
  const firstImage = (index: number) =>
    message.calls.slice(0, index).reduce((count, { result }) => count + (result?.images ?? 0), 0);
  const serverOf = (name: string) =>
    app.tools.servers.find(({ tools }) => tools.some((tool) => tool.name === name));
  const answer = (approval: Approval) =>
    attempt('answer_call', { message: message.id, index: next, approval });
</script>

{#each message.calls as { name, arguments: given, result }, index (index)}
  {const server = $derived(serverOf(name))}
  <section
    class="card stack"
    aria-label="Call of {name}"
    data-testid="call"
    data-status={result?.status ?? 'open'}
  >
    <h3 class="row">
      <Wrench class="muted" /><span class="truncate">{name}</span>{#if server}<span class="facts truncate">
          {server.name}
        </span>{/if}
    </h3>
    <pre class="snippet selectable" data-testid="call-arguments">{given}</pre>
    {#if result}
      <p class={result.status === 'done' ? 'facts' : 'error-text'}>{STATUSES[result.status]}</p>
      {#if result.text || result.images === 0}
        <pre class="snippet selectable" data-testid="call-result">{result.text}</pre>
      {/if}
      {#if result.images > 0}
        <div class="answers row">
          {#each message.attachments.slice(firstImage(index), firstImage(index + 1)) as image (image.id)}
            <img src="data:image/png;base64,{image.preview}" alt={image.name} data-testid="call-image" />
          {/each}
        </div>
      {/if}
    {:else if index === next && isRunning}
      <p class="facts" role="status">Running…</p>
    {:else if index === next && isLast}
      <div class="answers row">
        <button class="button primary" data-testid="approve" onclick={() => answer('once')}>Run</button>
        <button class="button" disabled={!server} onclick={() => answer('always')}>Always allow</button>
        <button class="button" onclick={() => answer('deny')}>Deny</button>
      </div>
    {:else}
      <p class="facts">Not run</p>
    {/if}
  </section>
{/each}

<style>
  section {
    gap: var(--space-2);
    margin-top: var(--space-2);
    padding: var(--space-3);
  }

  h3 {
    font-size: var(--text-md);
  }

  .facts {
    font-weight: 400;
  }

  img {
    max-width: 100%;
    border-radius: var(--radius);
  }

  .answers {
    flex-wrap: wrap;
  }
</style>
