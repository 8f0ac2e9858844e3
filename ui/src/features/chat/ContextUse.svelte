<!-- How much of the model's context the open chat takes. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import { grouped } from '../../components/format';
  import Progress from '../../components/Progress.svelte';
  import { contextUsed } from './replies';

  const NEARLY_FULL = 0.9;

  const { engine } = $derived(app.state);
  const size = $derived(engine.status === 'ready' ? engine.loaded.context_tokens : undefined);
  const used = $derived(contextUsed(app.chat));
</script>

{#if size !== undefined}
  {const fraction = $derived(used === undefined ? null : used / size)}
  <div
    class={['use row muted', { full: fraction !== null && fraction >= NEARLY_FULL }]}
    title="Tokens of the context that this chat uses"
    data-testid="context-use"
    data-tokens={used}
  >
    <span>{used === undefined ? `Context of ${grouped(size)}` : `${grouped(used)} / ${grouped(size)}`}</span>
    <Progress label="Context use" {fraction} />
  </div>
{/if}

<style>
  .use {
    --progress-width: 40px;
    flex: none;
    justify-content: flex-end;
    width: 170px;
    height: var(--space-5);
    font-size: var(--text-sm);
    white-space: nowrap;
    contain: strict;
  }

  .full {
    --progress-colour: var(--warn);
    color: var(--warn);
  }
</style>
