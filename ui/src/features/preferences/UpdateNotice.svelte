<!-- Names a newer version, once a check has found one. -->
<script lang="ts">
  import { openLink } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import Notice from '../../components/Notice.svelte';
  import { attempt, showError } from '../../components/toasts.svelte';

  const { update } = $derived(app.state);
</script>

{#if update}
  <Notice
    isRemark
    id="update"
    text="Plimsoll {update.version} is out, and you have {app.constants.version}."
    ondismiss={() => attempt('dismiss_update', {})}
  >
    <button class="button small" onclick={() => openLink(update.page).catch(showError)}>Open its page</button>
  </Notice>
{/if}
