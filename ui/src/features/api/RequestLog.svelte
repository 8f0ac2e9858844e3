<!-- The open requests, and then the last ones, newest first. -->
<script lang="ts">
  import type { LoggedRequest, OpenRequest } from '../../bridge/types';
  import { grouped, speed } from '../../components/format';
  import OpenRequests from './OpenRequests.svelte';
  import Reread from './Reread.svelte';

  const { log, open }: { log: LoggedRequest[]; open: OpenRequest[] } = $props();

  function facts({
    model,
    prompt_tokens,
    reused_tokens,
    generated_tokens,
    tokens_per_second,
    seconds,
  }: LoggedRequest) {
    const parts = [
      model,
      prompt_tokens !== null && `${grouped(prompt_tokens)} in`,
      reused_tokens && `${grouped(reused_tokens)} reused`,
      generated_tokens !== null && `${grouped(generated_tokens)} out`,
      tokens_per_second !== null && speed(tokens_per_second),
      `${seconds.toFixed(1)} s`,
    ];
    return parts.filter(Boolean).join(' · ');
  }
</script>

<section class="card stack">
  <h2 class="row">
    Requests {#if open.length > 0}<span class="badge">{open.length} open</span>{/if}
  </h2>
  {#if open.length > 0}<OpenRequests requests={open} />{/if}
  <!-- svelte-ignore a11y_no_noninteractive_tabindex (WebKit scrolls by keyboard only what can take the focus) -->
  <ul class="stack selectable" tabindex="0" aria-label="Requests">
    {#each log as request (request.number)}
      <li data-testid="request" data-status={request.status}>
        <div class="row">
          <span class={['status', { bad: request.code }]}>{request.status}</span>
          <span class="grow truncate">{request.route}</span>
          <time class="facts">{new Date(request.ended_at).toTimeString().slice(0, 8)}</time>
        </div>
        <p class="facts">{facts(request)}</p>
        {#if request.remark}<p class={request.code ? 'error-text' : 'facts'}>
            {request.code ? `${request.code}: ` : ''}{request.remark}
          </p>{/if}
        <div class="reread"><Reread {request} /></div>
      </li>
    {:else}
      <li class="muted">No request has ended yet. Each one will be listed here, without its text.</li>
    {/each}
  </ul>
</section>

<style>
  h2 {
    font-size: var(--text-md);
  }

  ul {
    gap: var(--space-2);
    max-height: 280px;
    overflow-y: auto;
    list-style: none;
  }

  .status {
    width: 28px;
    color: var(--good);
    font-weight: 500;
  }

  .bad {
    color: var(--bad);
  }

  p,
  .reread {
    margin-left: 36px;
    overflow-wrap: anywhere;
  }
</style>
