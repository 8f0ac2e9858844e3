<!-- A failure to reach the hub. Where a token would help, it asks for one. -->
<script lang="ts">
  import type { Failure } from '../../bridge/types';
  import FailureCard from '../../components/FailureCard.svelte';
  import TokenForm from './TokenForm.svelte';

  const { failure, title, onretry }: { failure: Failure; title?: string; onretry: () => unknown } = $props();
</script>

<FailureCard {failure} title={failure.code === 'download-failed' ? title : undefined}>
  {#snippet otherWays()}
    {#if failure.code === 'token-needed'}
      <TokenForm onsaved={onretry} />
    {:else}
      <button class="button" onclick={onretry}>Try again</button>
    {/if}
  {/snippet}
</FailureCard>
