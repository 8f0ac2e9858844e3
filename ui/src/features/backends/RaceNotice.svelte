<!-- After a pack is installed, offers to find out whether it is faster than Vulkan. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import Notice from '../../components/Notice.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import { layout } from '../../shell/layout.svelte';

  const { survey, new_pack } = $derived(app.state);
  const pack = $derived(survey?.packs.find(({ name, state }) => name === new_pack && state === 'installed'));
  const backends = $derived(new Set(survey?.devices.map(({ backend }) => backend)));
  const hasRival = $derived(pack?.name !== 'vulkan' && backends.has('vulkan'));

  async function race() {
    if (await attempt('race_backends', {})) layout.show('tune');
  }
</script>

{#if pack}
  {const offer = $derived(
    app.modelPath
      ? 'Which is faster depends on the card and the model.'
      : 'Open a model to race it against Vulkan.',
  )}
  <Notice
    isRemark
    id="new-pack"
    text="The {pack.label} pack is installed, and the next load can use it. {hasRival ? offer : ''}"
    ondismiss={() => attempt('dismiss_race', {})}
  >
    {#if hasRival && app.modelPath}
      <button class="button small" onclick={race}>Race it against Vulkan</button>
    {/if}
  </Notice>
{/if}
