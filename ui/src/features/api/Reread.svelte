<!-- Why a request read again what had been read before, and the place where it parted from the earlier one. -->
<script lang="ts">
  import type { LoggedRequest, Reread } from '../../bridge/types';
  import { counted, grouped } from '../../components/format';

  /** A client's first request is no cause for a remark. */
  const CAUSES: Record<Reread, string | undefined> = {
    'not-saved': undefined,
    'other-settings': 'what was saved of it belongs to another model, other settings or another version',
    damaged: 'what was saved of it was damaged',
    'quicker-to-read': 'that was quicker than restoring what was saved of it',
    'no-checkpoint': 'this model can go back only to a checkpoint, and had none near the change',
    changed: undefined,
    'turns-left-out': undefined,
  };

  const { request }: { request: LoggedRequest } = $props();
  const { reread, divergence } = $derived(request);
  const cause = $derived(reread && CAUSES[reread]);
</script>

{#if cause}<p class="facts" data-testid="request-reread">
    Much of the prompt was read again, because {cause}.
  </p>{/if}
{#if divergence}
  {const { shared_tokens, repeated_tokens, excerpt } = $derived(divergence)}
  <div class="facts" data-testid="divergence">
    <p>
      This prompt differs from an earlier one after {counted(shared_tokens, 'token')}. A model must read
      everything after a change again, so about {grouped(repeated_tokens)} tokens that had not changed were read
      twice.
    </p>
    {#if excerpt}
      <dl>
        <dt>Earlier</dt>
        <dd>…{excerpt.shared}<mark>{excerpt.earlier}</mark>…</dd>
        <dt>Now</dt>
        <dd>…{excerpt.shared}<mark>{excerpt.now}</mark>…</dd>
      </dl>
    {/if}
  </div>
{/if}

<style>
  dl {
    display: grid;
    grid-template-columns: auto minmax(0, 1fr);
    gap: var(--space-1) var(--space-2);
    margin-top: var(--space-1);
  }

  dd {
    margin: 0;
    font-family: var(--font-mono);
    overflow-wrap: anywhere;
  }

  mark {
    border-left: 2px solid var(--warn);
    background: color-mix(in srgb, var(--warn) 15%, transparent);
    color: var(--text);
  }
</style>
