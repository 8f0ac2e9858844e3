<!-- One model of the library. -->
<script lang="ts">
  import type { Snippet } from 'svelte';

  import { call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import type { Ability, Entry } from '../../bridge/types';
  import { bytes, grouped } from '../../components/format';
  import { isResident } from '../models/loaded';
  import FitLabel from './FitLabel.svelte';
  import LoadButton from './LoadButton.svelte';
  import { SOURCES } from './order';

  const ABILITIES: Record<Ability, { label: string; meaning: string }> = {
    mtp: { label: 'MTP', meaning: 'It can guess several tokens at once, which can speed it up' },
    vision: { label: 'Vision', meaning: 'It has a projector for images or sound' },
    tools: { label: 'Tools', meaning: 'Its chat template provides for calling tools' },
    reasoning: { label: 'Reasoning', meaning: 'It can think before it answers' },
    embeddings: {
      label: 'Embeddings',
      meaning: 'It turns texts into vectors, for searching documents and for the API, and cannot chat',
    },
    reranking: {
      label: 'Reranking',
      meaning: 'It sorts documents by how well they match a query, for the API, and cannot chat',
    },
  };

  const { entry, children }: { entry: Entry; children?: Snippet } = $props();
  const { path, name, problem } = $derived(entry);
  const isLoaded = $derived(app.models.some((model) => model.path === path && isResident(model)));
  const facts = $derived(
    [
      entry.quantization,
      bytes(entry.size_bytes),
      entry.trained_context !== null && `trained context ${grouped(entry.trained_context)}`,
      entry.drafter !== null && 'with a drafter',
      entry.sources.map((source) => SOURCES[source]).join(', '),
    ].filter(Boolean),
  );
  const key = $derived(`${path} ${entry.modified_seconds}`);
</script>

<li class="row" data-testid="library-model" data-name={name}>
  <div class="grow" title={path}>
    <p class="row">
      <span class="name truncate">{name}</span>
      {#if isLoaded}<span class="badge loaded" title="It is in memory now">Loaded</span>{/if}
      {#each entry.abilities as ability (ability)}
        <span class="badge" title={ABILITIES[ability].meaning}>{ABILITIES[ability].label}</span>
      {/each}
    </p>
    <p class="facts">{facts.join(' · ')}</p>
    {#if problem}<p class="error-text selectable">{problem.message.replace(path, 'This file')}</p>{/if}
    {#each entry.warnings as warning, index (index)}<p class="warning selectable">{warning}</p>{/each}
  </div>
  {#if !problem}
    {#key key}<FitLabel {key} ask={() => call('model_fit', { path })} />{/key}
    <LoadButton {path} {name} />
  {/if}
  {@render children?.()}
</li>

<style>
  .warning {
    color: var(--warn);
    font-size: var(--text-sm);
    overflow-wrap: anywhere;
  }

  .loaded {
    background: var(--accent);
    color: var(--on-accent);
  }
</style>
