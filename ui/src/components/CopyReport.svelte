<!-- Copies a report on a failure, for someone who is asked to help. -->
<script lang="ts">
  import Check from '@lucide/svelte/icons/check';
  import Copy from '@lucide/svelte/icons/copy';

  import { call } from '../bridge';
  import type { Failure } from '../bridge/types';
  import { copy } from './clipboard';

  const { failure }: { failure: Failure } = $props();
  let isCopied = $state(false);
</script>

<button
  class="button small quiet muted"
  title={failure.is_foreign
    ? 'The cause and the lines of this log that are known to be safe in public'
    : 'Versions, hardware, settings, plan and evidence, with no chat text'}
  data-testid="copy-report"
  onclick={() => copy(call('bug_report', { failure }), (shown) => (isCopied = shown))}
>
  {#if isCopied}<Check /> Copied{:else}<Copy /> Copy report{/if}
</button>

<style>
  button {
    min-width: 112px;
  }
</style>
