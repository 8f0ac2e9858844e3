<!-- One chart that Rust drew, with its legend. -->
<script lang="ts">
  import type { Chart } from '../../bridge/types';
  import { patch } from '../../components/patch';

  interface Props {
    chart: Chart;
    height: number;
    hasLongLegend?: boolean;
  }

  const { chart, height, hasLongLegend = false }: Props = $props();
  const svg = $derived(chart.svg);

  /** Patched and not replaced: the axes and their text seldom change, and cost the most to draw. */
  function draw(plot: HTMLElement) {
    const template = document.createElement('template');
    // Our own SVG, which holds no text from outside.
    template.innerHTML = svg;
    const [shown, wanted] = [plot.firstElementChild, template.content.firstElementChild];
    if (shown && wanted) patch(shown, wanted);
    else plot.replaceChildren(template.content);
  }
</script>

<section class="card" data-testid="chart" data-chart={chart.id}>
  <h2 class="truncate">{chart.title}</h2>
  <ul class={['row', { long: hasLongLegend }]}>
    {#each chart.legend as { label, value, color } (label)}
      <li class="row" data-testid="legend">
        <span class="swatch" style:background={color}></span>
        <span class="muted">{label}</span>
        {value}
      </li>
    {/each}
  </ul>
  <div
    class="plot muted"
    role="img"
    aria-label="Chart: {chart.title}"
    style:height="{height}px"
    {@attach draw}
  ></div>
</section>

<style>
  ul {
    gap: var(--space-4);
    height: var(--space-5);
    margin-bottom: var(--space-1);
    font-size: var(--text-sm);
    white-space: nowrap;
    contain: strict;
  }

  .long {
    flex-wrap: wrap;
    row-gap: 0;
    height: auto;
    margin: var(--space-1) 0 var(--space-2);
    contain: none;
  }

  li {
    gap: 6px;
  }

  .plot {
    contain: strict;
  }
</style>
