<!-- All that the library knows of a model, below its row. -->
<script lang="ts">
  import type { Entry } from '../../bridge/types';
  import FactList from '../../components/FactList.svelte';
  import { fileName } from '../../components/format';
  import { ABILITIES } from './facts';

  const { entry }: { entry: Entry } = $props();
  const facts = $derived({
    'Name in the API': entry.problem ? undefined : entry.name,
    Architecture: entry.architecture ?? 'unknown',
    'Compression (quantization)': entry.quantization ?? 'unknown',
    'Last changed': new Date(entry.modified_seconds * 1000).toDateString().slice(4),
    Repository: entry.repository ?? undefined,
    'Projector, for images': entry.projector ? fileName(entry.projector) : undefined,
    'Drafter, for speed': entry.drafter ? fileName(entry.drafter) : undefined,
  });
</script>

<div class="stack selectable" data-testid="model-details">
  <FactList {facts} />
  {#each entry.abilities as ability (ability)}
    <p class="facts"><b>{ABILITIES[ability].label}:</b> {ABILITIES[ability].meaning}.</p>
  {/each}
  <p class="facts">{entry.file}</p>
</div>

<style>
  div {
    flex-basis: 100%;
    padding-top: var(--space-3);
    border-top: 1px solid var(--line);
    overflow-wrap: anywhere;
  }
</style>
