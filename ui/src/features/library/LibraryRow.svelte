<!-- One model of the library. -->
<script lang="ts">
  import type { Snippet } from 'svelte';

  import { call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import type { Entry } from '../../bridge/types';
  import { isResident } from '../models/loaded';
  import { ABILITIES, factsOf } from './facts';
  import FitLabel from './FitLabel.svelte';
  import LoadButton from './LoadButton.svelte';
  import ModelDetails from './ModelDetails.svelte';

  const { entry, children }: { entry: Entry; children?: Snippet } = $props();
  const { path, name, problem } = $derived(entry);
  const isLoaded = $derived(app.models.some((model) => model.path === path && isResident(model)));
  let showsDetails = $state(false);
  /** A fit is the plan for a chat. */
  const canChat = $derived(!entry.abilities.some((it) => it === 'embeddings' || it === 'reranking'));
  const key = $derived(`${path} ${entry.modified_seconds}`);
</script>

<li class="row" data-testid="library-model" data-name={name}>
  <div class="about grow">
    <p class="row">
      <button
        class="name truncate"
        title="Show or hide the details"
        aria-expanded={showsDetails}
        onclick={() => (showsDetails = !showsDetails)}
      >
        {name}
      </button>
      {#if isLoaded}<span class="badge loaded" title="It is in memory now">Loaded</span>{/if}
      {#each entry.abilities as ability (ability)}
        <span class="badge" title={ABILITIES[ability].meaning}>{ABILITIES[ability].label}</span>
      {/each}
    </p>
    <p class="facts">{factsOf(entry).join(' · ')}</p>
    {#if problem}<p class="error-text selectable">{problem.message.replace(path, 'This file')}</p>{/if}
    {#each entry.warnings as warning, index (index)}<p class="warning selectable">{warning}</p>{/each}
  </div>
  {#if !problem}
    {#if canChat}{#key key}<FitLabel {key} ask={() => call('model_fit', { path })} />{/key}{/if}
    <LoadButton {path} {name} />
  {/if}
  {@render children?.()}
  {#if showsDetails}<ModelDetails {entry} />{/if}
</li>

<style>
  li {
    flex-wrap: wrap;
  }

  .about {
    position: relative;
    flex-basis: 0;
  }

  /* A click anywhere on the name and the facts opens the details. */
  button::after {
    position: absolute;
    inset: 0;
    content: '';
    cursor: pointer;
  }

  button:hover {
    text-decoration: underline;
  }

  .badge,
  .selectable {
    position: relative;
  }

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
