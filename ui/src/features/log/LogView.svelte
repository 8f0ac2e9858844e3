<!-- The engine's own log, and the explanation of another program's. -->
<script lang="ts">
  import Tabs from '../../components/Tabs.svelte';
  import EngineLog from './EngineLog.svelte';
  import ExplainLog from './ExplainLog.svelte';

  const TABS = [
    { id: 'engine', label: 'Engine log', lead: 'What llama.cpp said while it loaded and ran your models.' },
    {
      id: 'explain',
      label: 'Explain a log',
      lead: 'Finds the cause in a log of llama-server, Ollama, LM Studio, Lemonade, Jan or KoboldCpp.',
    },
  ] as const;

  let shown = $state<(typeof TABS)[number]['id']>('engine');
</script>

<div class="scroller">
  <div class="page">
    <header>
      <h1>Log</h1>
      <p class="muted">{TABS.find(({ id }) => id === shown)?.lead}</p>
    </header>
    <Tabs id="log" label="Log" tabs={TABS} bind:shown />
    <div id="log-panel" class="panel" role="tabpanel" aria-labelledby="log-tab-{shown}">
      {#if shown === 'engine'}<EngineLog />{:else}<ExplainLog />{/if}
    </div>
  </div>
</div>

<style>
  .scroller {
    display: grid;
    flex: 1;
    grid-template: 1fr / minmax(0, 2000px);
    justify-content: center;
    overflow-y: auto;
    contain: strict;
  }

  /* Unlike other pages it fills the height, which the log takes. */
  .page,
  .panel {
    display: flex;
    flex: 1;
    flex-direction: column;
    gap: var(--space-3);
  }

  .page {
    padding: var(--space-5) var(--space-5) var(--space-4);
  }

  h1 {
    font-size: var(--text-xl);
  }
</style>
