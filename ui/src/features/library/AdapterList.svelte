<!-- The LoRA adapters that were found, each with the models that it suits. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import type { Adapter } from '../../bridge/types';
  import { bytes, listed } from '../../components/format';

  const { adapters }: { adapters: Adapter[] } = $props();

  function suits({ models, architecture }: Adapter): string {
    const names = app.library.listing.models
      .filter(({ path }) => models.includes(path))
      .map(({ name }) => name);
    return names.length > 0
      ? `It suits ${listed(names)}.`
      : `It was made for a ${architecture} model, and none of yours has the right sizes.`;
  }
</script>

<h2 class="eyebrow">LoRA adapters</h2>
<ul class="card list">
  {#each adapters as adapter (adapter.path)}
    <li data-testid="library-adapter" title={adapter.path}>
      <p class="name truncate">{adapter.name}</p>
      <p class="facts">{bytes(adapter.size_bytes)} · {suits(adapter)}</p>
    </li>
  {/each}
</ul>
<p class="muted">
  To use one, choose a model that it suits, and then look for LoRA adapters in the settings.
</p>
