<!-- The loaded models, the downloads, and the three ways to another: the library, the hub and the folders. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import Page from '../../components/Page.svelte';
  import Tabs from '../../components/Tabs.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import { layout } from '../../shell/layout.svelte';
  import Downloads from '../hub/Downloads.svelte';
  import HubSearch from '../hub/HubSearch.svelte';
  import { forgetFits } from '../library/fits';
  import Folders from '../library/Folders.svelte';
  import LibraryList from '../library/LibraryList.svelte';
  import LoadedModels from './LoadedModels.svelte';
  import ModelFacts from './ModelFacts.svelte';

  const failed = $derived(app.models.filter(({ state }) => state.status === 'failed').length);
  const tabs = $derived([
    { id: 'library', label: 'On this computer' },
    {
      id: 'loaded',
      label: `Loaded (${app.models.length - failed}${failed > 0 ? `, and ${failed} failed` : ''})`,
    },
    { id: 'hub', label: 'Download' },
    { id: 'folders', label: 'Folders' },
  ] as const);

  const { engine } = $derived(app.state);
  const model = $derived('model' in engine ? engine.model : app.state.model);

  // Files and free memory may both have changed since the last visit.
  forgetFits();
  void attempt('scan_library', {});
</script>

<Page title="Models" lead="Models that other apps downloaded are used where they are. Nothing is copied.">
  <Downloads />
  <Tabs id="models" label="Models" {tabs} bind:shown={layout.modelsTab} />
  <div id="models-panel" class="stack" role="tabpanel" aria-labelledby="models-tab-{layout.modelsTab}">
    {#if layout.modelsTab === 'library'}
      {#if model}<ModelFacts {model} />{/if}
      <LibraryList />
    {:else if layout.modelsTab === 'loaded'}
      <LoadedModels />
    {:else if layout.modelsTab === 'hub'}
      <HubSearch />
    {:else}
      <Folders />
    {/if}
  </div>
</Page>
