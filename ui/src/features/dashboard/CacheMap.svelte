<!-- What the KV cache of the chat's model holds now: all its cells, each sequence, and the saved contexts. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import type { CacheMap } from '../../bridge/types';
  import { counted, grouped } from '../../components/format';
  import { cellsOf, describeSaved, nameOf } from './cache-map';

  const { map }: { map: CacheMap } = $props();

  const STATES = { reading: 'Reading', writing: 'Writing', idle: 'Idle' };
  const PARTS = [
    ['shared', 'Shared'],
    ['running', 'In use'],
    ['idle', 'Kept for later'],
    ['free', 'Free'],
  ] as const;

  const cells = $derived(cellsOf(map));
  const longest = $derived(Math.max(1, ...map.sequences.map(({ tokens }) => tokens)));
  const busy = $derived(map.sequences.filter(({ state }) => state !== 'idle').length);
  const saved = $derived([
    { place: 'Saved in RAM', share: map.in_ram },
    { place: 'Saved on disk', share: map.on_disk },
  ]);
</script>

{#snippet part(kind: string, count: number, whole: number)}
  {#if count > 0}<div class={kind} style:width="{(100 * count) / whole}%"></div>{/if}
{/snippet}

<section class="card stack" data-testid="cache-map">
  <div class="row">
    <h2 class="grow">What the KV cache holds</h2>
    <span class="facts" data-testid="cache-slots">
      Answering {busy} of up to {counted(map.slots, 'request')} at once{map.waiting_requests > 0
        ? `; ${map.waiting_requests} waiting for room`
        : ''}
    </span>
  </div>
  <div class="track whole">
    {#each PARTS.slice(0, -1) as [kind] (kind)}{@render part(kind, cells[kind], map.context_tokens)}{/each}
  </div>
  <ul class="legend facts" aria-label="Tokens of the context">
    {#each PARTS as [kind, label] (kind)}
      <li data-testid="cells-{kind}"><span class="swatch {kind}"></span> {label} {grouped(cells[kind])}</li>
    {/each}
  </ul>
  <ul class="rows" aria-label="Sequences and saved contexts">
    {#each map.sequences as sequence (sequence.slot)}
      {const { state, tokens, shared_tokens } = $derived(sequence)}
      <li data-testid="sequence" data-state={state}>
        <span class="truncate">{nameOf(sequence, app.chats)}</span>
        <div class="track">
          {@render part('shared', shared_tokens, longest)}
          {@render part(state === 'idle' ? 'idle' : 'running', tokens - shared_tokens, longest)}
        </div>
        <span class="facts">
          {STATES[state]} · {counted(tokens, 'token')}{shared_tokens > 0
            ? `, ${grouped(shared_tokens)} shared`
            : ''}
        </span>
      </li>
    {/each}
    {#each saved as { place, share } (place)}
      <li data-testid="saved-share">
        <span class="muted">{place}</span>
        <div class="track">{@render part('saved', share?.bytes ?? 0, share?.most_bytes ?? 1)}</div>
        <span class="facts">{describeSaved(share)}</span>
      </li>
    {/each}
  </ul>
</section>

<style>
  section {
    container-type: inline-size;
  }

  h2 {
    font-size: var(--text-md);
  }

  ul {
    list-style: none;
  }

  .legend {
    display: flex;
    flex-wrap: wrap;
    gap: var(--space-1) var(--space-4);
  }

  .rows {
    display: grid;
    gap: var(--space-2);
  }

  .rows li {
    display: grid;
    grid-template-columns: 150px minmax(0, 1fr) 270px;
    align-items: center;
    gap: var(--space-1) var(--space-3);
  }

  .rows .facts {
    text-align: right;
  }

  @container (width < 600px) {
    .rows li {
      grid-template-columns: minmax(0, 1fr) auto;
    }

    .rows .track {
      grid-area: 2 / 1 / 3 / 3;
    }
  }

  .track {
    display: flex;
    height: var(--space-2);
    overflow: hidden;
    border-radius: 3px;
    background: var(--line);
    contain: strict;
  }

  .whole {
    height: var(--space-4);
  }

  .track > div {
    min-width: 2px;
  }

  .shared {
    background: var(--part-compute);
  }

  .running {
    background: var(--part-cache);
  }

  .idle {
    background: var(--part-cache-free);
  }

  .free {
    background: var(--line);
  }

  .saved {
    background: var(--part-others);
  }
</style>
