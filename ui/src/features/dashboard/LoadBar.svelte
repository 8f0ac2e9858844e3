<!-- A device's memory, stacked by part and by model, with the safe limit across it. A small model's parts are slivers, so
  the legend gives the figures. -->
<script lang="ts">
  import type { Snippet } from 'svelte';
  import { innerWidth } from 'svelte/reactivity/window';

  import type { Bar } from '../../bridge/types';
  import { bytes, bytesOf, percent, roughBytes } from '../../components/format';
  import { layout } from '../../shell/layout.svelte';
  import { isOverloaded, namedModels, parts, plannedEnd, share, type Part } from './bar-parts';

  /** In pixels of the window's width: what the legend needs for the chat's model, and for each name beyond that. */
  const [PARTS_WIDTH, NAME_WIDTH] = [920, 180];

  /** `children` goes below the figure. */
  const { bar, children }: { bar: Bar; children: Snippet } = $props();
  const stack = $derived(parts(bar));
  const own = $derived(stack.filter(({ id }) => id !== 'others'));
  const others = $derived(stack.filter(({ id }) => id === 'others'));
  const mostNames = $derived(Math.floor(((innerWidth.current ?? 0) - PARTS_WIDTH) / NAME_WIDTH));
  const named = $derived(namedModels(bar, mostNames));
  const total = $derived(bar.total_bytes ?? 0);
  const isOver = $derived(isOverloaded(bar));
  const planned = $derived(plannedEnd(bar));
  const isPlanOver = $derived(isOverloaded({ ...bar, used_bytes: planned }));
  const title = $derived(bar.name?.startsWith('RPC') ? bar.name : bar.is_gpu ? 'VRAM' : bar.label);
  const vitals = $derived([
    ...(bar.load_percent === null ? [] : [`${bar.load_percent}% busy`]),
    ...(bar.temperature_celsius === null ? [] : [`${bar.temperature_celsius} °C`]),
  ]);
  const figure = (part: Part) => (part.id === 'others' ? roughBytes(part.bytes) : bytes(part.bytes));
  const showLoaded = () => layout.showModels('loaded');
</script>

{#snippet segment(part: Part)}
  {#if part.bytes}
    <div class="part {part.id}" title="{part.label}: {figure(part)}" style:width={share(part.bytes, total)}>
      {#if part.id === 'cache'}
        <div class="filled" style:width={share(bar.cache_filled_bytes, part.bytes)}></div>
      {/if}
    </div>
  {/if}
{/snippet}

{#snippet entry(part: Part)}
  <li title={part.help} data-testid="part-{part.id}" data-part={part.id} data-bytes={part.bytes}>
    <span class="swatch" style:background="var(--part-{part.id})"></span>
    {part.label} <b>{figure(part)}</b>
    {#if part.id === 'cache'}
      <span class="fill" data-testid="part-cache-filled" data-bytes={bar.cache_filled_bytes}>
        ({percent(bar.cache_filled_bytes / bar.cache_bytes)} full)
      </span>
    {/if}
  </li>
{/snippet}

<div class="bar" role="group" aria-label="Memory of {bar.label}" data-testid="load-bar" data-gpu={bar.is_gpu}>
  <span class="name">{title}</span>
  <div class="track">
    <div class="stack">
      {#each own as part (part.id)}{@render segment(part)}{/each}
      {#each bar.models as model (model.id)}
        <!-- The keyboard gets to the same list through the legend. -->
        <button
          class="part model"
          tabindex="-1"
          title="{model.name}: {bytes(model.bytes)}"
          aria-label={model.name}
          data-testid="model-segment"
          style:width={share(model.bytes, total)}
          onclick={showLoaded}
        ></button>
      {/each}
      {#each others as part (part.id)}{@render segment(part)}{/each}
    </div>
    {#if planned !== null && total > 0}
      <div class={['outline', { over: isPlanOver }]} style:width={share(planned, total)}></div>
    {/if}
    {#if bar.safe_limit_bytes !== null}
      <div class="safe-limit" style:left={share(bar.safe_limit_bytes, total)}></div>
    {/if}
  </div>
  <span
    class={['figure', { over: isOver }]}
    data-testid={bar.is_gpu ? 'vram' : 'ram'}
    data-bytes={bar.used_bytes}
  >
    {bytesOf(bar.used_bytes, bar.total_bytes)}
  </span>
  <ul class={['legend', { tight: named.length > 0 && mostNames < 1 }]}>
    {#if bar.is_gpu}<li class="device">{bar.label}</li>{/if}
    {#if planned !== null}
      <li
        class={{ over: isPlanOver }}
        title="What the model will take with the settings in the form"
        data-testid="part-planned"
        data-device={bar.name}
        data-bytes={bar.planned_bytes}
      >
        <span class={['outline sample', { over: isPlanOver }]}></span>
        Planned <b>{bytes(bar.planned_bytes)}</b>
      </li>
    {/if}
    {#each own as part (part.id)}{@render entry(part)}{/each}
    {#each named as model (model.id)}
      <li data-testid="part-model" data-bytes={model.bytes}>
        <button title="{model.name}: show the loaded models" onclick={showLoaded}>
          <span class="swatch model"></span>
          <span class="truncate">{model.name}</span> <b>{bytes(model.bytes)}</b>
        </button>
      </li>
    {/each}
    {#each others as part (part.id)}{@render entry(part)}{/each}
    {#if bar.safe_limit_bytes !== null}
      <li
        class={{ over: isOver }}
        title="Plimsoll fills this memory only up to {bytes(
          bar.safe_limit_bytes,
        )}, to leave room for other programs"
      >
        <span class="mark"></span>
        {isOver ? 'Over the safe limit' : 'Safe limit'}
      </li>
    {/if}
  </ul>
  <span class="remark">{vitals.join(' · ')}{@render children()}</span>
</div>

<style>
  .bar {
    display: grid;
    grid-template: 20px 20px / 40px minmax(0, 1fr) 116px;
    align-items: center;
    column-gap: var(--space-2);
    height: 40px;
    font-size: var(--text-sm);
    white-space: nowrap;
    contain: strict;
  }

  .name,
  .figure {
    font-weight: 600;
  }

  .figure,
  .remark {
    text-align: right;
  }

  .track {
    position: relative;
  }

  .stack {
    display: flex;
    gap: 1px;
    height: var(--space-3);
    overflow: hidden;
    border-radius: 3px;
    background: var(--line);
  }

  .part {
    min-width: 2px;
  }

  .weights {
    background: var(--part-weights);
  }

  .cache {
    background: var(--part-cache-free);
  }

  .filled {
    height: 100%;
    background: var(--part-cache);
  }

  .compute {
    background: var(--part-compute);
  }

  .draft {
    background: var(--part-draft);
  }

  .overhead {
    background: var(--part-overhead);
  }

  .model {
    background: var(--part-models);
  }

  .outline {
    pointer-events: none;
    position: absolute;
    top: -3px;
    left: -2px;
    box-sizing: content-box;
    height: 14px;
    border: 2px dashed;
    border-radius: 5px;
    color: var(--accent);
  }

  .sample {
    position: static;
    width: 10px;
    height: 4px;
    border-radius: 2px;
  }

  .others {
    background: var(--part-others);
  }

  .safe-limit,
  .mark {
    width: 2px;
    height: 10px;
    background: var(--text);
  }

  .safe-limit {
    position: absolute;
    top: -3px;
    height: 18px;
  }

  /* An entry that does not fit wraps out of sight, whole. */
  .legend {
    display: flex;
    grid-column: 2;
    flex-wrap: wrap;
    column-gap: var(--space-3);
    height: 20px;
    overflow: hidden;
  }

  .legend,
  .remark {
    color: var(--muted);
    font-size: var(--text-xs);
  }

  li,
  li button {
    display: flex;
    align-items: center;
    gap: var(--space-1);
    height: 20px;
  }

  li button {
    outline-offset: -2px;
  }

  li button .truncate {
    max-width: 104px;
    text-decoration: underline dotted;
  }

  li button:hover {
    color: var(--text);
  }

  /* The lesser parts give way to the other models, and keep their tooltips in the bar. */
  .tight :is([data-part='compute'], [data-part='draft'], [data-part='overhead']) {
    order: 1;
  }

  @media (width < 1000px) {
    .legend :is([data-part='draft'], [data-part='overhead']) {
      order: 1;
    }
  }

  .tight .fill {
    display: none;
  }

  b,
  .device {
    color: var(--text);
    font-weight: 500;
  }

  .over {
    color: var(--bad);
  }
</style>
