<!-- The answers to a full context that need no reload: for this chat, or from now on. -->
<script lang="ts">
  import type { Fix } from '../../bridge/types';
  import { attempt } from '../../components/toasts.svelte';

  /** With `isFirst` there is no larger context to offer before them. */
  const { fixes, message, isFirst }: { fixes: Fix[]; message: number; isFirst: boolean } = $props();
  let isRemembered = $state(false);

  const isSummary = ({ set }: Fix) => set['context-overflow'] === 'summarize';
  const choose = (fix: Fix) =>
    isRemembered
      ? attempt('apply_fix', { set: fix.set, retry: message })
      : attempt('shorten_chat', { message, how: isSummary(fix) ? 'summarize' : 'drop-oldest' });
</script>

{#each fixes as fix, index (index)}
  <button
    class={['button', { primary: isFirst && index === 0 }]}
    data-testid={isSummary(fix) ? 'summarize' : 'leave-out'}
    onclick={() => choose(fix)}
  >
    {fix.label}
  </button>
  <p class="muted">{fix.cost}</p>
{/each}
<label class="row">
  <input type="checkbox" role="switch" data-testid="remember-choice" bind:checked={isRemembered} />
  Do the same with the oldest turns of every chat
</label>

<style>
  label {
    grid-column: 1 / -1;
    width: 100%;
    font-size: var(--text-sm);
  }
</style>
