<!-- Why the last model was not loaded when the window opened. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import Notice from '../../components/Notice.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import { modelName } from './names';
</script>

{#if app.state.is_held_back && app.modelPath && app.state.engine.status === 'off'}
  <Notice
    isRemark
    id="held-back"
    text="{modelName(
      app.modelPath,
    )} was not loaded this time, because its last load failed or did not finish its check, or its settings were changed since. Choose Load to try these settings."
    ondismiss={() => attempt('dismiss_held_back', {})}
  />
{/if}
