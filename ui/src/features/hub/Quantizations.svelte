<!-- A repository's quantizations, each with the plan that its header gives. -->
<script lang="ts">
  import ArrowLeft from '@lucide/svelte/icons/arrow-left';

  import { call, openLink } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import type { Failure, Offer, Order, Variant } from '../../bridge/types';
  import { bytes, counted, fileName } from '../../components/format';
  import IconButton from '../../components/IconButton.svelte';
  import { attempt, showError } from '../../components/toasts.svelte';
  import FitLabel from '../library/FitLabel.svelte';
  import type { Fit } from '../library/fits';
  import HubFailure from './HubFailure.svelte';
  import { STATUSES } from './statuses';
  import { hub } from './hub.svelte';

  const { offer }: { offer: Offer } = $props();
  let wantsCompanions = $state(true);
  let refusal = $state.raw<Failure>();

  const chosen = $derived(offer.variants[offer.chosen]);
  const variants = $derived([...offer.variants].sort((a, b) => Number(b === chosen) - Number(a === chosen)));
  const companions = $derived(chosen?.order.companions ?? []);

  /** Whether `path` is that of some version of this variant, in some models folder. */
  function isOf({ order }: Variant, path: string): boolean {
    const inside = path.replaceAll('\\', '/').split(`/${order.repository}/`).slice(1).at(-1);
    return inside?.replace(/^version-\d+\//, '') === order.files[0]?.name;
  }

  const copies = (variant: Variant) =>
    app.library.listing.models.filter(({ path, problem }) => !problem && isOf(variant, path));

  function standing(variant: Variant): string | undefined {
    if (copies(variant).some(({ size_bytes }) => size_bytes === variant.size_bytes)) return 'You have it';
    const queued = app.downloads.find(({ path, status }) => status !== 'done' && isOf(variant, path));
    return queued && STATUSES[queued.status];
  }

  function download(order: Order) {
    void attempt('start_download', { order: wantsCompanions ? order : { ...order, companions: [] } });
  }
</script>

<div class="row">
  <IconButton icon={ArrowLeft} label="Back" onclick={() => (hub.offer = undefined)} />
  <h2 class="grow truncate selectable">{offer.repository}</h2>
  <button
    class="button quiet"
    onclick={() => openLink(`https://huggingface.co/${offer.repository}`).catch(showError)}
  >
    Its page and licence
  </button>
</div>
{#if refusal}<HubFailure failure={refusal} onretry={() => hub.retry()} />{/if}
{#if companions.length > 0}
  <label class="row">
    <input type="checkbox" role="switch" bind:checked={wantsCompanions} />
    <span class="grow">
      Also get {companions
        .map(({ name, size_bytes }) => `${fileName(name)} (${bytes(size_bytes)})`)
        .join(' and ')}
    </span>
  </label>
{/if}
<ul class="card list">
  {#each variants as variant (variant.order.files[0]?.name)}
    {const { name, size_bytes, order } = $derived(variant)}
    {const state = $derived(standing(variant))}
    <li class="row" data-testid="variant" data-name={name}>
      <div class="grow" title={order.files[0]?.name}>
        <p class="name truncate">{name}</p>
        <p class="facts">
          {bytes(size_bytes)}{order.files.length > 1 ? ` in ${counted(order.files.length, 'part')}` : ''}
          {#if !state && copies(variant).length > 0}· you have another version, which stays{/if}
        </p>
      </div>
      <FitLabel
        key="{order.repository} {order.revision} {order.files[0]?.name}"
        ask={() => call('download_fit', { order })}
        onfit={({ failure }: Fit) => (refusal ??= failure?.code === 'token-needed' ? failure : undefined)}
      />
      <button
        class={['button get', { primary: variant === chosen && !state }]}
        aria-label="{state ? `${state}:` : 'Download'} {name}"
        disabled={state !== undefined}
        onclick={() => download(order)}
      >
        {state ?? 'Download'}
      </button>
    </li>
  {/each}
</ul>
<p class="facts">
  These files are the same model, compressed by different amounts. A larger file is more accurate and slower.
  To see whether one fits, Plimsoll fetches only its first few megabytes.
</p>

<style>
  h2 {
    font-size: var(--text-lg);
  }

  .get {
    width: 112px;
    padding: 0;
  }
</style>
