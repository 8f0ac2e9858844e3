<!-- Whether a file is read whole, and the tokens that it then takes, by the chosen model's own count. -->
<script lang="ts">
  import { asFailure, call } from '../../../bridge';
  import { app } from '../../../bridge/app.svelte';
  import { counted } from '../../../components/format';
  import { documents } from '../../documents/searched.svelte';

  const { id, isImage, isLong }: { id: number; isImage: boolean; isLong: boolean } = $props();
  const { engine } = $derived(app.state);
  const loaded = $derived(engine.status === 'ready' ? engine.loaded : undefined);
  // A number of its own, which a new list of the same files leaves as it is.
  const file = $derived(id);
</script>

{#key app.countingKey}
  {#if app.countingKey === undefined}
    <p class="muted">Counted once a model is chosen</p>
  {:else if isImage && !loaded}
    <p class="muted">Counted once the model is loaded</p>
  {:else if isImage && !loaded?.takes_images}
    <p class="error-text">This model cannot see it</p>
  {:else if !isImage && documents.isSorting}
    <p class="muted">Counting…</p>
  {:else if isLong}
    <p class="muted" data-testid="attachment-searched">Too long to read at once</p>
  {:else}
    {#await call('attachment_cost', { id: file })}
      <p class="muted">Counting…</p>
    {:then { tokens }}
      {const isTooLong = $derived(isImage && tokens >= (loaded?.context_tokens ?? Infinity))}
      <p class={isTooLong ? 'error-text' : 'muted'} data-testid="attachment-cost" data-tokens={tokens}>
        {counted(tokens, 'token')}{isTooLong ? ', more than the context' : isImage ? '' : ', read whole'}
      </p>
    {:catch error}
      <p class="error-text">{asFailure(error).message}</p>
    {/await}
  {/if}
{/key}
