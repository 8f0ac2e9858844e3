<!-- Finding a model on Hugging Face. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import { counted } from '../../components/format';
  import SearchBox from '../../components/SearchBox.svelte';
  import Offers from '../models/Offers.svelte';
  import HubFailure from './HubFailure.svelte';
  import { hub } from './hub.svelte';
  import Quantizations from './Quantizations.svelte';
  import { describeRetry } from './retry';
  import Suggestions from './Suggestions.svelte';

  function onsubmit(event: SubmitEvent) {
    event.preventDefault();
    void hub.submit();
  }
</script>

<form class="row" {onsubmit}>
  <SearchBox
    label="Search Hugging Face"
    hint="Search Hugging Face, or paste a model's address"
    bind:value={hub.query}
  />
  <button class="button primary">{hub.isBusy ? 'Asking…' : 'Search'}</button>
</form>

{#if app.hubRetry}<p class="muted" data-testid="hub-retry">{describeRetry(app.hubRetry)}</p>{/if}
{#if hub.failure}<HubFailure
    failure={hub.failure}
    title={hub.failureTitle}
    onretry={() => hub.retry()}
  />{/if}

{#if hub.offer}
  {#key hub.offer}<Quantizations offer={hub.offer} />{/key}
{:else if hub.results && hub.query !== ''}
  <ul class="card list">
    {#each hub.results.hits as { id, downloads, likes }, index (index)}
      <li class="row" data-testid="hub-hit">
        <div class="grow">
          <p class="name truncate">{id}</p>
          {#if downloads !== null && likes !== null}
            <p class="facts">{counted(downloads, 'download')} · {counted(likes, 'like')}</p>
          {/if}
        </div>
        <button class="button" aria-label="See what fits of {id}" onclick={() => hub.open(id)}>
          See what fits
        </button>
      </li>
    {:else}
      <li class="muted">No repository with GGUF files matches.</li>
    {/each}
    {#if hub.results.cursor !== null}
      <li><button class="button" onclick={() => hub.showMore()}>Show more</button></li>
    {/if}
  </ul>
{:else}
  <Suggestions />
  <Offers />
{/if}
