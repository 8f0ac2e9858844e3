<!-- Chooses the two presets that answer a message again. -->
<script lang="ts">
  import { call } from '../../../bridge';
  import { app } from '../../../bridge/app.svelte';
  import type { Message } from '../../../bridge/types';
  import Dialog from '../../../components/Dialog.svelte';
  import Select from '../../../components/Select.svelte';

  const { message, onclose }: { message: Message; onclose: () => void } = $props();
  const names = app.presets.map(({ name }) => name);
  const current = app.state.preset ?? names[0] ?? '';
  let first = $state(current);
  let second = $state(names.find((name) => name !== current) ?? '');
</script>

{#snippet options()}
  {#each names as name (name)}<option value={name}>{name}</option>{/each}
{/snippet}

<Dialog
  title="Compare two presets"
  confirm="Compare"
  canConfirm={names.length > 1 && first !== second}
  {onclose}
  onconfirm={() => call('compare', { message: message.id, presets: [first, second] })}
>
  {#if names.length > 1}
    <Select width="100%" aria-label="First preset" bind:value={first}>{@render options()}</Select>
    <Select width="100%" aria-label="Second preset" bind:value={second}>{@render options()}</Select>
    <p class="muted">
      Both answer the same message: together if both fit in memory, and otherwise one after the other. Your
      settings are left alone, and both answers are kept as versions.
    </p>
  {:else}
    <p>This needs two presets. Choose settings in the panel at the right, and press Save preset for each.</p>
  {/if}
</Dialog>
