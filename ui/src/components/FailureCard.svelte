<!-- A failure: what happened, why and when, buttons that apply a fix, and the engine's lines folded below. -->
<script lang="ts">
  import TriangleAlert from '@lucide/svelte/icons/triangle-alert';
  import X from '@lucide/svelte/icons/x';
  import type { Snippet } from 'svelte';

  import type { Failure, Fix } from '../bridge/types';
  import CopyReport from './CopyReport.svelte';
  import { FAILURE_TITLES } from './failure-titles';
  import { withRestart, type Retry } from './fixes';
  import FixList from './FixList.svelte';
  import Fold from './Fold.svelte';
  import IconButton from './IconButton.svelte';
  import { phaseRemark } from './phases';

  interface Props {
    failure: Failure;
    /** In place of its code's, where the place knows better what was being done. */
    title?: string;
    /** In place of the failure's own, when only some of them still apply. */
    fixes?: Fix[];
    retry?: Retry;
    canReload?: boolean;
    otherWays?: Snippet;
    ondismiss?: () => unknown;
  }

  const {
    failure,
    title,
    fixes = failure.fixes,
    retry,
    canReload = false,
    otherWays,
    ondismiss,
  }: Props = $props();
  const evidence = $derived(failure.evidence.join('\n'));
  const phase = $derived(phaseRemark(failure));
  const offered = $derived(canReload ? withRestart(fixes) : fixes);
</script>

<section class="failure" role="alert" data-testid="failure" data-code={failure.code}>
  <TriangleAlert />
  <div class="body">
    <div class="row">
      <h3 class="grow">{title ?? FAILURE_TITLES[failure.code]}</h3>
      <CopyReport {failure} />
      {#if ondismiss}<IconButton small icon={X} label="Dismiss" onclick={ondismiss} />{/if}
    </div>
    <p class="selectable">{failure.message}</p>
    {#if phase}<p class="phase muted selectable" data-testid="phase">{phase}</p>{/if}
    {#if offered.length > 0 || otherWays}<FixList
        fixes={offered}
        {retry}
        children={otherWays}
        hasCosts={failure.code === 'context-full'}
      />{/if}
    {#if evidence}
      <Fold title="Technical details">
        <pre class="selectable" data-testid="evidence">{evidence}</pre>
      </Fold>
    {/if}
  </div>
</section>

<style>
  .failure {
    display: flex;
    gap: var(--space-3);
    padding: var(--space-3) var(--space-3) var(--space-3) var(--space-4);
    border: 1px solid var(--bad-line);
    border-radius: var(--radius-lg);
    background: var(--bad-soft);
    overflow-wrap: anywhere;
  }

  .failure > :global(svg) {
    margin-top: var(--space-1);
    color: var(--bad);
  }

  .body {
    display: grid;
    flex: 1;
    grid-template-columns: minmax(0, 1fr);
    gap: var(--space-1);
  }

  .phase {
    font-size: var(--text-sm);
  }

  pre {
    max-height: 200px;
    padding: var(--space-2);
    overflow: auto;
    border: 1px solid var(--bad-line);
    border-radius: var(--radius);
    background: var(--page);
    font-size: var(--text-xs);
    white-space: pre-wrap;
  }
</style>
