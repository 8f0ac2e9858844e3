<!-- What a model's header says and, once it is loaded, its context and backend. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import type { ModelInfo } from '../../bridge/types';
  import { bytes, counted } from '../../components/format';
  import FactList from '../../components/FactList.svelte';
  import { modelName } from './names';

  const { model }: { model: ModelInfo } = $props();
  const { engine } = $derived(app.state);
  const ready = $derived(engine.status === 'ready' && engine.model.path === model.path ? engine : undefined);
  const facts = $derived({
    Architecture: model.architecture,
    Quantization: model.quantization ?? 'unknown',
    Size: bytes(model.size_bytes),
    'Chat template': model.has_chat_template ? 'Built in' : 'None',
    'Trained context': model.trained_context === null ? 'unknown' : counted(model.trained_context, 'token'),
    ...(ready && {
      'Loaded context': counted(ready.loaded.context_tokens, 'token'),
      Backend: ready.loaded.backend,
    }),
  });
</script>

<section class="card selectable" aria-label="The current model" data-testid="model-facts">
  <div>
    <h2 class="row">
      {modelName(model.path, model.name)}
      {#if ready}<span class="badge">Loaded</span>{/if}
    </h2>
    <p class="path muted">{model.path}</p>
  </div>
  <FactList {facts} />
  {#each model.ollama?.notes ?? [] as note, index (index)}<p class="note muted">{note}</p>{/each}
</section>

<style>
  section {
    display: grid;
    gap: var(--space-3);
    overflow-wrap: anywhere;
  }

  h2 {
    font-size: var(--text-lg);
  }

  .note,
  .path {
    font-size: var(--text-sm);
  }
</style>
