<!-- Asks for the name of a preset to save, and warns if it replaces one. -->
<script lang="ts">
  import { untrack, type Snippet } from 'svelte';

  import Dialog from '../../components/Dialog.svelte';
  import { takenName } from './presets.svelte';

  interface Props {
    title: string;
    suggested?: string;
    onsave: (name: string, replace: boolean) => Promise<unknown>;
    onclose: () => void;
    children: Snippet;
  }

  const { title, suggested = '', onsave, onclose, children }: Props = $props();

  let name = $state(untrack(() => suggested));
  const taken = $derived(takenName(name));
</script>

<Dialog
  {title}
  confirm={taken ? 'Replace' : 'Save'}
  isDangerous={taken !== undefined}
  onconfirm={() => onsave(taken ?? name.trim(), taken !== undefined)}
  {onclose}
>
  {@render children()}
  <input class="input" aria-label="Preset name" placeholder="Name" autocomplete="off" bind:value={name} />
  {#if taken}<p class="error-text" role="status">“{taken}” exists. Saving replaces it.</p>{/if}
</Dialog>
