<!-- Looking for a newer version, now or at each start. -->
<script lang="ts">
  import { call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import OptionCard from '../../components/OptionCard.svelte';
  import { attempt, showError, toasts } from '../../components/toasts.svelte';

  const { version, knows_releases } = $derived(app.constants);
  const help = $derived(
    knows_releases
      ? 'Switch this on to look for a newer one at each start. Nothing is installed without you.'
      : 'This build does not know where releases are published, so it cannot look for a newer one.',
  );

  let isChecking = $state(false);

  async function check() {
    isChecking = true;
    const update = await call('check_for_update', {}).catch(showError);
    if (update === null) toasts.show({ text: `Plimsoll ${version} is the newest version.` });
    isChecking = false;
  }
</script>

<OptionCard title="Check for updates" control="update-checks" help="This is version {version}. {help}">
  <button class="button" data-testid="check-now" disabled={!knows_releases || isChecking} onclick={check}>
    Check now
  </button>
  <input
    id="update-checks"
    type="checkbox"
    role="switch"
    disabled={!knows_releases}
    checked={app.state.checks_for_updates}
    onchange={({ currentTarget }) => attempt('set_update_checks', { is_on: currentTarget.checked })}
  />
</OptionCard>
