<!-- Makes a file the chat's model. One that is loaded already needs only a switch. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import { layout } from '../../shell/layout.svelte';
  import { isResident } from '../models/loaded';

  const { path, name, isPrimary = false }: { path: string; name: string; isPrimary?: boolean } = $props();
  const { engine } = $derived(app.state);
  const loaded = $derived(app.models.find((model) => model.path === path && isResident(model)));
  const isInUse = $derived(('model' in engine && engine.model.path === path) || loaded?.can_chat === false);
  const [word, label] = $derived(
    isInUse ? ['In use', 'In use:'] : loaded ? ['Switch', 'Switch to'] : ['Load', 'Load'],
  );

  function loadAndChat() {
    void attempt('open_model', { path });
    layout.show('chat');
  }
</script>

<button
  class={['button', { primary: isPrimary }]}
  aria-label="{label} {name}"
  disabled={isInUse}
  onclick={loadAndChat}
>
  {word}
</button>

<style>
  .button {
    width: 64px;
    padding: 0;
  }
</style>
