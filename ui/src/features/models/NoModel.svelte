<!-- In a view that needs a model, while none is chosen. -->
<script lang="ts">
  import { layout } from '../../shell/layout.svelte';

  const { text }: { text: string } = $props();
</script>

<div class="card row">
  <p class="grow muted">{text}</p>
  <button class="button primary" onclick={() => layout.showModels('library')}>Choose a model</button>
</div>
