<!-- Auto, none, or cards to tick, each with a choice of backend where it has several. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import { bytes } from '../../components/format';
  import PackOffer from '../backends/PackOffer.svelte';
  import { cards, chosenDevices, withCard } from './device-choice';
  import type { Control } from './values';
  import WordButtons from './WordButtons.svelte';

  const control: Control = $props();
  const { spec, value, attributes, commit } = $derived(control);
  const devices = $derived(app.state.survey?.devices ?? []);
  // Under auto the switches show what the plan took, and flipping one starts from there.
  const resolved = $derived(value === 'auto' ? (app.planning.plan?.settings[spec.key] ?? value) : value);
  const chosen = $derived(chosenDevices(String(resolved), devices));
  const isListed = $derived(
    spec.words.includes(String(value)) || chosen.length === String(value).split(',').length,
  );
</script>

<WordButtons {...control} />
<ul class="options" id={attributes.id}>
  {#each cards(devices) as card (card[0].name)}
    {const view = $derived(card.find((device) => chosen.includes(device)))}
    {const { name, description, kind, free_bytes } = $derived(view ?? card[0])}
    <li>
      <label class="row" data-device={name}>
        <span class="grow">
          <span class="truncate" title={description}>
            {kind === 'remote' ? `Server ${description}` : description}
          </span>
          <span class="muted">{name} · {kind} · {bytes(free_bytes)} free</span>
        </span>
        <input
          type="checkbox"
          role="switch"
          disabled={attributes.disabled}
          checked={view !== undefined}
          onchange={() => commit(withCard(chosen, card, view ? undefined : card[0]))}
        />
      </label>
      {#if view && card.length > 1}
        <div class="row" role="group" aria-label="Backend of {description}">
          {#each card as other (other.name)}
            <button
              class="button small"
              aria-pressed={other === view}
              onclick={() => commit(withCard(chosen, card, other))}
            >
              {other.backend}
            </button>
          {/each}
        </div>
      {/if}
    </li>
  {:else}
    <li class="muted">
      {app.state.survey ? 'There is no GPU to use, so models run on the CPU.' : 'Looking for devices…'}
    </li>
  {/each}
  {#if app.state.survey && !isListed}<li class="error-text">Not all of these are here: {value}</li>{/if}
</ul>
<PackOffer />

<style>
  li {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: var(--space-1);
  }

  .grow {
    display: grid;
  }

  .muted {
    font-size: var(--text-sm);
  }
</style>
