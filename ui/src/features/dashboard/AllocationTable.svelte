<!-- The engine's buffers on each device, as its own allocator reports them. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import { bytes } from '../../components/format';

  const COLUMNS = [
    { label: 'Weights', part: 'weights' },
    { label: 'KV cache', part: 'cache' },
    { label: 'Compute', part: 'compute' },
    { label: 'Draft', part: 'draft' },
  ] as const;

  const { engine } = $derived(app.state);
</script>

<section class="card" data-testid="allocation">
  <h2>What the engine holds</h2>
  {#if engine.status === 'ready'}
    <table class="selectable">
      <thead>
        <tr>
          <th scope="col">Device</th>
          {#each COLUMNS as { label, part } (part)}
            <th scope="col"><span class="swatch" style:background="var(--part-{part})"></span> {label}</th>
          {/each}
          <th scope="col">Total</th>
        </tr>
      </thead>
      <tbody>
        {#each engine.loaded.allocations as allocation (allocation.device)}
          {const sizes = $derived(COLUMNS.map(({ part }) => allocation[`${part}_bytes`]))}
          <tr>
            <th scope="row">{allocation.device}</th>
            {#each sizes as size, index (index)}<td>{size > 0 ? bytes(size) : 'none'}</td>{/each}
            <td>{bytes(sizes.reduce((sum, size) => sum + size))}</td>
          </tr>
        {/each}
      </tbody>
    </table>
  {:else}
    <p class="muted">Load a model to see how much its weights, cache and working space take.</p>
  {/if}
</section>

<style>
  h2 {
    margin-bottom: var(--space-2);
  }

  table {
    width: 100%;
    border-collapse: collapse;
    white-space: nowrap;
  }

  th,
  td {
    padding: var(--space-2) 0;
    font-weight: 400;
    text-align: right;
  }

  th:first-child {
    text-align: left;
  }

  thead {
    color: var(--muted);
    font-size: var(--text-sm);
  }

  tbody tr {
    border-top: 1px solid var(--line);
  }

  td:last-child {
    font-weight: 600;
  }
</style>
