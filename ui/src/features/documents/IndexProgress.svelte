<!-- An index that is being made, was cancelled or has failed. A finished one shows nothing. -->
<script lang="ts">
  import type { IndexView } from '../../bridge/types';
  import Progress from '../../components/Progress.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import { describeStep, fractionOf } from './steps';

  const { index }: { index: IndexView } = $props();
  const { key, name, step, failure } = $derived(index);
</script>

{#if step}
  <div class="row" data-testid="indexing" data-kind={step.kind}>
    <Progress label="Indexing {name}" fraction={fractionOf(step)} />
    <p class="grow truncate muted" title={name}>{describeStep(step)}</p>
    <button
      class="button small"
      aria-label="Cancel indexing {name}"
      onclick={() => attempt('cancel_indexing', { key })}
    >
      Cancel
    </button>
  </div>
{:else if index.is_stopped || failure}
  <div class="row" data-testid="indexing-stopped">
    <p class={['grow', failure ? 'error-text' : 'muted']}>
      {failure ? `${name} could not be indexed. ${failure.message}` : `Indexing ${name} was cancelled.`}
    </p>
    <button class="button small" onclick={() => attempt('resume_indexing', { key })}>
      {failure ? 'Try again' : 'Resume'}
    </button>
  </div>
{/if}

<style>
  div {
    --progress-width: 72px;
  }
</style>
