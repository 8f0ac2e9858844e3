<!-- After how long without use a model is unloaded. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import { duration } from '../../components/format';
  import OptionCard from '../../components/OptionCard.svelte';
  import Select from '../../components/Select.svelte';
  import { attempt } from '../../components/toasts.svelte';

  const USUAL_SECONDS = [300, 900, 3600];

  const seconds = $derived(app.state.idle_seconds ?? 0);
  const choices = $derived(
    seconds === 0 || USUAL_SECONDS.includes(seconds) ? USUAL_SECONDS : [seconds, ...USUAL_SECONDS],
  );
</script>

<OptionCard
  title="Unload when idle"
  control="idle-unload"
  help="Frees the memory of every model that is not pinned, once it has gone unused. The next message or request loads it again."
>
  <Select
    id="idle-unload"
    width="140px"
    bind:value={() => seconds, (chosen) => attempt('set_idle_unload', { seconds: chosen })}
  >
    <option value={0}>Never</option>
    {#each choices as choice (choice)}<option value={choice}>After {duration(choice)}</option>{/each}
  </Select>
</OptionCard>
