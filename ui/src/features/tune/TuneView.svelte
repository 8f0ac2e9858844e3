<!-- Races settings on this machine, and shows speed against memory. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import type { TuneRow } from '../../bridge/types';
  import FailureCard from '../../components/FailureCard.svelte';
  import Page from '../../components/Page.svelte';
  import NoModel from '../models/NoModel.svelte';
  import SaveTuned from './SaveTuned.svelte';
  import TuneChart from './TuneChart.svelte';
  import TuneProgress from './TuneProgress.svelte';
  import TuneSetup from './TuneSetup.svelte';
  import TuneSummary from './TuneSummary.svelte';
  import TuneTable from './TuneTable.svelte';

  const { report, failure } = $derived(app.tuning);
  let saving = $state.raw<TuneRow>();
  const onsave = (row: TuneRow) => (saving = row);
</script>

<Page
  title="Tune"
  lead="Tries variations of your settings and times each, to find the fastest on this computer."
>
  {#if app.isTuning}
    <TuneProgress />
  {:else if app.modelPath}
    <TuneSetup />
  {:else}
    <NoModel text="There is no model to tune yet." />
  {/if}
  {#if failure}<FailureCard {failure} />{/if}
  {#if report}
    {#if !app.isTuning}<TuneSummary {report} {onsave} />{/if}
    <TuneChart {report} />
    <TuneTable {report} {onsave} />
  {/if}
</Page>

{#if saving}<SaveTuned row={saving} onclose={() => (saving = undefined)} />{/if}
