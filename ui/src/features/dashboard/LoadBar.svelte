<!-- A device's memory, stacked by part, with the load line across it. A small model's parts are slivers, so
  the legend gives the figures. -->
<script lang="ts">
  import type { Snippet } from 'svelte';

  import type { Bar } from '../../bridge/types';
  import { bytes, bytesOf, percent, roughBytes } from '../../components/format';
  import { isOverloaded, parts, plannedEnd, share } from './bar-parts';

  /** `children` goes below the figure. */
  const { bar, children }: { bar: Bar; children: Snippet } = $props();
  const stack = $derived(parts(bar));
  const total = $derived(bar.total_bytes ?? 0);
  const isOver = $derived(isOverloaded(bar));
  const planned = $derived(plannedEnd(bar));
  const isPlanOver = $derived(isOverloaded({ ...bar, used_bytes: planned }));
  const title = $derived(bar.name?.startsWith('RPC') ? bar.name : bar.is_gpu ? 'VRAM' : bar.label);
  const vitals = $derived([
    ...(bar.load_percent === null ? [] : [`${bar.load_percent}% busy`]),
    ...(bar.temperature_celsius === null ? [] : [`${bar.temperature_celsius} °C`]),
  ]);
</script>

<div class="bar" role="group" aria-label="Memory of {bar.label}" data-testid="load-bar" data-gpu={bar.is_gpu}>
  <span class="name">{title}</span>
  <div class="track">
    <div class="stack">
      {#each stack as part (part.id)}
        {#if part.bytes}
          <div class="part {part.id}" title={part.label} style:width={share(part.bytes, total)}>
            {#if part.id === 'cache'}
              <div class="filled" style:width={share(bar.cache_filled_bytes, part.bytes)}></div>
            {/if}
          </div>
        {/if}
      {/each}
    </div>
    {#if planned !== null && total > 0}
      <div class={['outline', { over: isPlanOver }]} style:width={share(planned, total)}></div>
    {/if}
    {#if bar.load_line_bytes !== null}
      <div class="load-line" style:left={share(bar.load_line_bytes, total)}></div>
    {/if}
  </div>
  <span
    class={['figure', { over: isOver }]}
    data-testid={bar.is_gpu ? 'vram' : 'ram'}
    data-bytes={bar.used_bytes}
  >
    {bytesOf(bar.used_bytes, bar.total_bytes)}
  </span>
  <ul class="legend">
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
    {#each stack as part (part.id)}
      <li title={part.help} data-testid="part-{part.id}" data-bytes={part.bytes}>
        <span class="swatch" style:background="var(--part-{part.id})"></span>
        {part.label} <b>{part.id === 'others' ? roughBytes(part.bytes) : bytes(part.bytes)}</b>
        {#if part.id === 'cache'}
          <span data-testid="part-cache-filled" data-bytes={bar.cache_filled_bytes}>
            ({percent(bar.cache_filled_bytes / bar.cache_bytes)} full)
          </span>
        {/if}
      </li>
    {/each}
    {#if bar.load_line_bytes !== null}
      <li
        class={{ over: isOver }}
        title="How far this memory can safely be loaded: {bytes(bar.load_line_bytes)}"
      >
        <span class="mark"></span>
        {isOver ? 'Over the load line' : 'Load line'}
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

  .outline {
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

  .load-line,
  .mark {
    width: 2px;
    height: 10px;
    background: var(--text);
  }

  .load-line {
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

  li {
    display: flex;
    align-items: center;
    gap: var(--space-1);
    height: 20px;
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
