<!-- What the list of tools takes of every prompt, by the chosen model's own count. -->
<script lang="ts">
  import { asFailure, call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import { counted } from '../../components/format';

  const names = $derived(
    app.tools.servers
      .flatMap(({ tools }) => tools.filter(({ is_on }) => is_on).map(({ name }) => name))
      .join(),
  );
</script>

{#key `${app.countingKey} ${names}`}
  {#if names === ''}
    <p>No tool is on, so the model has none.</p>
  {:else if app.countingKey === undefined}
    <p>What the tools cost in tokens is counted once a model is chosen.</p>
  {:else}
    {#await call('tools_cost', {})}
      <p>Counting what the tools cost…</p>
    {:then { tokens, uses_fallback }}
      <p data-testid="tools-cost" data-tokens={tokens}>
        The list of tools takes {counted(tokens, 'token')} of every prompt.
        {#if uses_fallback}
          This model's chat template has no place for tools, so they go in the system prompt, and it may use
          them less well.
        {/if}
      </p>
    {:catch error}
      <p class="error-text">{asFailure(error).message}</p>
    {/await}
  {/if}
{/key}
