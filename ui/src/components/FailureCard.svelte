<!-- A failure: what happened, why, buttons that apply a fix, and the engine's lines folded below. -->
<script lang="ts">
  import TriangleAlert from '@lucide/svelte/icons/triangle-alert';
  import X from '@lucide/svelte/icons/x';
  import type { Snippet } from 'svelte';

  import type { Failure } from '../bridge/types';
  import CopyButton from './CopyButton.svelte';
  import { FAILURE_TITLES } from './failure-titles';
  import FixList from './FixList.svelte';
  import Fold from './Fold.svelte';
  import IconButton from './IconButton.svelte';
  import { attempt } from './toasts.svelte';

  interface Props {
    failure: Failure;
    /** The reply to write again once a fix is applied. */
    retry?: number;
    canReload?: boolean;
    otherWays?: Snippet;
    ondismiss?: () => unknown;
  }

  const { failure, retry, canReload = false, otherWays, ondismiss }: Props = $props();
  const evidence = $derived(failure.evidence.join('\n'));
  const report = $derived(`${failure.message} (${failure.code})\n${evidence}`.trimEnd());
</script>

<section class="failure" role="alert" data-testid="failure" data-code={failure.code}>
  <TriangleAlert />
  <div class="body">
    <div class="row">
      <h3 class="grow">{FAILURE_TITLES[failure.code]}</h3>
      <CopyButton text={report} label="Copy the details" />
      {#if ondismiss}<IconButton small icon={X} label="Dismiss" onclick={ondismiss} />{/if}
    </div>
    <p class="selectable">{failure.message}</p>
    {#if canReload || failure.fixes.length > 0 || otherWays}
      <FixList fixes={failure.fixes} {retry}>
        {@render otherWays?.()}
        {#if canReload}
          <button
            class={['button', { primary: failure.fixes.length === 0 }]}
            data-testid="reload"
            onclick={() => attempt('load', {})}
          >
            Reload
          </button>
        {/if}
      </FixList>
    {/if}
    {#if evidence}
      <Fold title="The last lines of the log">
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
