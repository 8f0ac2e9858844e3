<!-- The steps of a check, each with what it found. -->
<script lang="ts">
  import type { CheckStatus, StepOutcome } from '../../bridge/types';
  import Mark from './Mark.svelte';
  import { standing, type Standing } from './standing';

  const OUTCOMES: Record<StepOutcome | 'in-hand', { mark: Standing; word: string }> = {
    'not-run': { mark: 'unchecked', word: 'Not run' },
    'in-hand': { mark: 'checking', word: 'In progress' },
    passed: { mark: 'verified', word: 'Passed' },
    inconclusive: { mark: 'inconclusive', word: 'Inconclusive' },
    failed: { mark: 'failed', word: 'Failed' },
  };

  const { check }: { check: CheckStatus } = $props();
  const { steps } = $derived(check.report);
  const inHand = $derived(
    standing(check) === 'checking' ? steps.find(({ outcome }) => outcome === 'not-run')?.name : undefined,
  );
</script>

<ul class="selectable" aria-label="Steps">
  {#each steps as { name, title, outcome, detail } (name)}
    {const { mark, word } = $derived(OUTCOMES[name === inHand ? 'in-hand' : outcome])}
    <li data-testid="check-step" data-step={name} data-outcome={outcome}>
      <Mark standing={mark} />
      <span>{title}</span>
      <span class="outcome muted">{word}</span>
      {#if detail}<p class="muted">{detail}</p>{/if}
    </li>
  {/each}
</ul>

<style>
  ul {
    display: grid;
    gap: var(--space-2);
    padding: var(--space-2);
  }

  li {
    display: grid;
    grid-template-columns: auto minmax(0, 1fr) auto;
    align-items: center;
    column-gap: var(--space-2);
  }

  .outcome,
  p {
    font-size: var(--text-sm);
  }

  p {
    grid-column: 2 / -1;
  }
</style>
