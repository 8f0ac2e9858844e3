<!-- What became of each part of an import, and the plan of the result. -->
<script lang="ts">
  import { onMount } from 'svelte';

  import { call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import type { Imported, ImportOutcome } from '../../bridge/types';
  import { fileName } from '../../components/format';
  import { asFit, type Fit } from '../library/fits';
  import PlanTable from '../plan/PlanTable.svelte';
  import { verdict } from '../plan/verdict';

  /** What needs a look comes first. */
  const OUTCOMES: Record<ImportOutcome, { word: string; tone: string }> = {
    invalid: { word: 'Invalid', tone: 'bad' },
    missing: { word: 'Not found', tone: 'bad' },
    unknown: { word: 'Unknown', tone: 'warn' },
    ignored: { word: 'Left out', tone: 'muted' },
    translated: { word: 'Imported', tone: 'good' },
  };

  const { preset, isAlone }: { preset: Imported; isAlone: boolean } = $props();
  let fit = $state.raw<Fit>();

  const notes = $derived(
    Object.keys(OUTCOMES).flatMap((wanted) => preset.notes.filter(({ outcome }) => outcome === wanted)),
  );
  const model = $derived(preset.settings.model ?? app.modelPath);
  const shown = $derived(fit && verdict({ ...fit, stage: 'exact' }));

  onMount(async () => {
    if (model !== undefined && !preset.download)
      fit = await asFit(call('preview_plan', { settings: { ...preset.settings, model } }));
  });
</script>

<ul class="selectable" aria-label="What became of each part">
  {#each notes as { input, outcome, message }, index (index)}
    <li data-testid="import-note" data-outcome={outcome}>
      <span class="outcome" style:color="var(--{OUTCOMES[outcome].tone})">{OUTCOMES[outcome].word}</span>
      <code>{input}</code>
      <span>{message}</span>
    </li>
  {/each}
</ul>

<div data-testid="import-plan">
  {#if preset.download}
    <p>
      Its model, {preset.download}, is not on this computer.
      {isAlone ? 'It is downloaded when you save.' : 'Paste that name under Models, Download, to get it.'}
    </p>
  {:else if model === undefined}
    <p class="muted">It names no model, so it will apply to whichever you open.</p>
  {:else if !shown}
    <p class="muted">Planning…</p>
  {:else}
    <h3 style:color="var(--{shown.tone})">{shown.text}</h3>
    {#if fit?.failure}<p class="selectable">{fit.failure.message}</p>{/if}
    {#if !preset.settings.model}<p class="muted">
        It names no model, so this is for {fileName(String(model))}.
      </p>{/if}
    {#if !fit?.plan?.fits}<p class="muted">You can still save it. Loading it then offers fixes.</p>{/if}
  {/if}
</div>
{#if fit?.plan}<PlanTable plan={fit.plan} isLoaded={false} />{/if}

<style>
  ul {
    border: 1px solid var(--line);
    border-radius: var(--radius);
    font-size: var(--text-sm);
  }

  li {
    display: grid;
    grid-template-columns: 72px minmax(0, 2fr) minmax(0, 3fr);
    gap: var(--space-3);
    padding: var(--space-1) var(--space-2);
    white-space: pre-wrap;
  }

  li + li {
    border-top: 1px solid var(--line);
  }

  .outcome {
    font-weight: 500;
  }

  h3 {
    font-size: var(--text-lg);
  }
</style>
