<!-- The plan by device and part and, for a loaded model, what was measured beside it. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import type { Plan } from '../../bridge/types';
  import { bytes, listed } from '../../components/format';
  import { ENGINE_PARTS } from '../dashboard/bar-parts';
  import { deviceName } from './verdict';

  const { plan, isLoaded }: { plan: Plan; isLoaded: boolean } = $props();
  const saved = $derived(plan.devices.reduce((sum, device) => sum + device.saved_bytes, 0));
  const mapped = $derived(plan.devices.reduce((sum, device) => sum + device.mapped_bytes, 0));
  const shared = $derived(
    plan.devices.flatMap((device) =>
      device.other_models_bytes > 0 ? `${bytes(device.other_models_bytes)} of ${deviceName(device)}` : [],
    ),
  );
  const size = (count: number | null | undefined) => (count === 0 ? 'none' : bytes(count ?? null));
</script>

<section class="card" data-testid="plan-table">
  <div class="scroller">
    <table class="selectable">
      <thead>
        <tr>
          <th scope="col">Device</th>
          <th scope="col">Budget</th>
          <th scope="col">Total</th>
          {#each ENGINE_PARTS as { label, id, help } (id)}<th scope="col" title={help}>
              <span class="swatch" style:background="var(--part-{id})"></span>
              {label}
            </th>
          {/each}
        </tr>
      </thead>
      {#each plan.devices as device (device.name)}
        {const bar = $derived(app.live.bars.find(({ name }) => name === device.name))}
        {const isOver = $derived(device.total_bytes > (device.budget_bytes ?? Infinity))}
        <tbody data-device={device.name}>
          <tr data-testid="planned">
            <th scope="row" title={device.description}>{deviceName(device)}</th>
            <td>{bytes(device.budget_bytes)}</td>
            <td class={['total', { over: isOver }]}>{bytes(device.total_bytes)}</td>
            {#each ENGINE_PARTS as { id } (id)}
              <td>
                {id === 'overhead' && !device.overhead_is_measured ? '~' : ''}{size(device[`${id}_bytes`])}
              </td>
            {/each}
          </tr>
          {#if isLoaded}
            <tr class="measured muted" data-testid="measured">
              <th scope="row">measured</th>
              <td></td>
              <td>{size(bar?.measured_bytes)}</td>
              {#each ENGINE_PARTS as { id } (id)}<td>{size(bar?.[`${id}_bytes`])}</td>{/each}
            </tr>
          {/if}
        </tbody>
      {/each}
    </table>
  </div>
  <p class="muted">
    The budget is the memory that is free, less a margin that is left for other programs.
    {#if shared.length > 0}
      <span data-testid="other-models">
        It is smaller here by what the other loaded models take: {listed(shared)}.
      </span>
    {/if}
    A figure with ~ is an estimate of what the driver and the engine need for themselves.
    {#if !plan.fits && mapped > 0}
      RAM's total includes {bytes(mapped)} of weights that can be read from the disk if need be, so they do not
      count as missing.
    {/if}
    {#if saved > 0}
      RAM's overhead includes {bytes(saved)} of room for checkpoints and other chats, which fills as you chat.
    {/if}
  </p>
</section>

<style>
  .scroller {
    overflow-x: auto;
  }

  table {
    width: 100%;
    border-collapse: collapse;
    white-space: nowrap;
  }

  th,
  td {
    padding: var(--space-2) 0 var(--space-2) var(--space-2);
    font-weight: 400;
    text-align: right;
  }

  th:first-child {
    padding-left: 0;
    text-align: left;
  }

  thead {
    color: var(--muted);
  }

  thead,
  .measured,
  p {
    font-size: var(--text-sm);
  }

  tbody {
    border-top: 1px solid var(--line);
  }

  .measured > * {
    padding-top: 0;
  }

  tr:first-child > [scope='row'],
  .total {
    font-weight: 600;
  }

  .over {
    color: var(--bad);
  }

  p {
    margin-top: var(--space-2);
  }
</style>
