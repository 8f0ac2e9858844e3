<!-- Current models whose size suits this computer. -->
<script lang="ts">
  import { call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import type { Suggestion } from '../../bridge/types';
  import { bytes } from '../../components/format';
  import { showError } from '../../components/toasts.svelte';
  import { layout } from '../../shell/layout.svelte';
  import { hub } from './hub.svelte';

  const { onlyBest = false }: { onlyBest?: boolean } = $props();
  let models = $state.raw<Suggestion[]>([]);
  const hasSurvey = $derived(app.state.survey !== null || app.planning.failure !== null);

  // Until the graphics cards are known, it would be the list for a computer without one.
  $effect(() => {
    if (hasSurvey) call('suggested_models', {}).then((answer) => (models = answer), showError);
  });
</script>

{#if models.length > 0}
  <section class="stack" data-testid="suggestions">
    <div class="row">
      <h2 class="eyebrow grow">Suggested for this computer</h2>
      {#if onlyBest}<button class="button small" onclick={() => layout.showModels('hub')}>
          More models
        </button>{/if}
    </div>
    <ul class="card list">
      {#each onlyBest ? models.slice(0, 1) : models as { name, address, size_bytes, summary } (address)}
        <li class="row">
          <div class="grow">
            <p class="name">{name}</p>
            <p class="facts">{summary} About {bytes(size_bytes)}.</p>
          </div>
          <button
            class={['button', { primary: onlyBest }]}
            aria-label="See what fits of {name}"
            onclick={() => hub.open(address)}
          >
            See what fits
          </button>
        </li>
      {/each}
    </ul>
  </section>
{/if}
