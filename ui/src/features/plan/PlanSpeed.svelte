<!-- How fast the plan will be, with an empty context and with a full one. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import { duration, grouped, speedRange } from '../../components/format';
  import ChartCard from '../dashboard/ChartCard.svelte';
  import { BASES, CHART_HEIGHT, USUAL_PROMPT_TOKENS } from './speed';

  const { empty, full, charts, is_coming } = $derived(app.planning.speeds);
</script>

<section class="card selectable" data-testid="plan-speed" data-basis={empty?.basis}>
  <h2>Speed</h2>
  {#if empty && full}
    <table>
      <thead>
        <tr class="muted">
          <th scope="col">Context</th>
          <th scope="col">Writing a reply</th>
          <th scope="col">Reading a prompt</th>
          <th scope="col">Wait for the first token</th>
        </tr>
      </thead>
      <tbody>
        {#each [empty, full] as speed (speed.depth)}
          <tr>
            <th scope="row">{speed.depth === 0 ? 'Empty' : 'Full'}</th>
            <td>{speedRange(speed.generation_range)}</td>
            <td>{speedRange(speed.prompt_range)}</td>
            <td>
              {duration(speed.first_token_seconds)} for {grouped(Math.max(speed.depth, USUAL_PROMPT_TOKENS))} tokens
            </td>
          </tr>
        {/each}
      </tbody>
    </table>
    <p class="muted">{BASES[empty.basis]} Speculation can make replies faster than this.</p>
  {:else if is_coming}
    <p class="muted">
      Plimsoll is timing this computer's devices. That takes a few seconds, once no model has work to do.
    </p>
  {:else}
    <p class="muted">
      The speed is unknown. It cannot be predicted for settings that do not fit in memory, for a very small
      model, or for a device that could not be timed.
    </p>
  {/if}
</section>
{#if charts.length > 0}
  <div class="charts">
    {#each charts as chart (chart.id)}<ChartCard {chart} height={CHART_HEIGHT} />{/each}
  </div>
{/if}

<style>
  section {
    display: grid;
    gap: var(--space-2);
  }

  table {
    border-collapse: collapse;
    text-align: left;
  }

  th,
  td {
    padding: var(--space-1) var(--space-3) var(--space-1) 0;
  }

  thead th {
    font-size: var(--text-sm);
    font-weight: 400;
  }

  .charts {
    display: grid;
    grid-template-columns: repeat(2, minmax(0, 1fr));
    gap: var(--space-4);
  }
</style>
