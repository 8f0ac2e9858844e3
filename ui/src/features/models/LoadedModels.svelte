<!-- Every model that is in memory, is on its way there, or has failed. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import LoadedRow from './LoadedRow.svelte';
  import NoModel from './NoModel.svelte';
</script>

{#if app.models.length > 0}
  <p class="muted">
    Models stay loaded side by side while they fit, and the one used longest ago makes room first. Pin a model
    to keep it: it is never unloaded to make room or for being idle, and other models’ automatic sizes leave
    room for it.
  </p>
  <ul class="card list" aria-label="Loaded models">
    {#each app.models as model (model.id)}<LoadedRow {model} />{/each}
  </ul>
{:else}
  <NoModel text="No model is loaded. Those that you or the API’s clients load are listed here." />
{/if}
