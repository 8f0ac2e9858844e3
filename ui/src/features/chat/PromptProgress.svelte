<!-- How far the prompt has been read, and how long the rest should take. -->
<script lang="ts">
  import type { LiveReply } from '../../bridge/types';
  import { duration, grouped } from '../../components/format';
  import Progress from '../../components/Progress.svelte';
  import { describeStep, fractionOf } from '../documents/steps';

  /** `wait` says why reading has not begun. */
  const { live, wait }: { live: LiveReply; wait?: string } = $props();
  const { read_tokens: read, seconds_left: estimate } = $derived(live);
  const total = $derived(live.usage.prompt_tokens);
  const activity = $derived(wait ?? 'Reading the prompt');

  // A batch can take many seconds, and the estimate comes only between two.
  let left = $derived(estimate);
  $effect(() => {
    const timer = setInterval(() => (left &&= left - 1), 1000);
    return () => clearInterval(timer);
  });
</script>

<div class="reading row muted" data-testid="reading">
  {#if live.step}
    <Progress label={describeStep(live.step)} fraction={fractionOf(live.step)} />
    <span class="truncate" data-testid="step" data-kind={live.step.kind}>{describeStep(live.step)}</span>
  {:else}
    {#if !wait}<Progress label={activity} fraction={total > 0 ? read / total : null} />{/if}
    <span class={{ truncate: !wait }}>
      {activity}{total > 0 ? `: ${grouped(read)} of ${grouped(total)} tokens` : ''}{left !== null && left >= 1
        ? `, about ${duration(left)} left`
        : ''}
    </span>
  {/if}
</div>

<style>
  .reading {
    --progress-width: 96px;
    min-height: var(--space-5);
    font-size: var(--text-sm);
  }
</style>
