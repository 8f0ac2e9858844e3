<!-- In the composer: how many tools the model has, what they cost, and making it use one. -->
<script lang="ts">
  import Wrench from '@lucide/svelte/icons/wrench';

  import { app } from '../../bridge/app.svelte';
  import Dropdown from '../../components/Dropdown.svelte';
  import { attempt } from '../../components/toasts.svelte';

  import ToolsCost from './ToolsCost.svelte';

  const count = $derived(app.tools.servers.flatMap(({ tools }) => tools).filter(({ is_on }) => is_on).length);
</script>

<div class="menu">
  <Dropdown
    label="Tools"
    testid="tools-menu"
    opensUp
    attributes={{ class: 'button small quiet', 'aria-pressed': app.tools.must_call }}
  >
    {#snippet face()}<Wrench /> {count}{/snippet}
    <div class="cost facts"><ToolsCost /></div>
    <label class="menu-item">
      <span class="grow">Make the next reply use a tool</span>
      <input
        type="checkbox"
        role="switch"
        data-testid="must-call"
        disabled={count === 0}
        checked={app.tools.must_call}
        onchange={({ currentTarget }) => attempt('set_must_call', { must_call: currentTarget.checked })}
      />
    </label>
  </Dropdown>
</div>

<style>
  .menu {
    flex: none;
  }

  .cost {
    padding: var(--space-2);
  }
</style>
