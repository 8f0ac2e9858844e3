<!-- The steps of a check, each with what it found. -->
<script lang="ts">
  import type { StepOutcome } from '../../bridge/types';
  import Mark from './Mark.svelte';
  import type { Standing } from './standing';

  const OUTCOMES: Record<StepOutcome | 'in-hand', { mark: Standing; word: string }> = {
    'not-run': { mark: 'unchecked', word: 'Not run' },
    'in-hand': { mark: 'checking', word: 'In progress' },
    passed: { mark: 'verified', word: 'Passed' },
    inconclusive: { mark: 'inconclusive', word: 'Could not tell' },
    failed: { mark: 'failed', word: 'Failed' },
  };

  interface Props {
    steps: { name: string; title: string; outcome: StepOutcome; detail: string }[];
    label: string;
    /** The first step that has not run is then in progress. */
    isRunning?: boolean;
  }

  const { steps, label, isRunning = false }: Props = $props();
  const inHand = $derived(isRunning ? steps.find(({ outcome }) => outcome === 'not-run')?.name : undefined);
</script>

<ul class="selectable" aria-label={label}>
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
