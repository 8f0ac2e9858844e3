<!-- A button for each coding agent that Plimsoll can start, and the check that the model can work for one. -->
<script lang="ts">
  import { asFailure, call, pickFolder } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import type { Agent, Failure } from '../../bridge/types';
  import FailureCard from '../../components/FailureCard.svelte';
  import { toasts } from '../../components/toasts.svelte';
  import AgentCheck from '../check/AgentCheck.svelte';
  import CopyRow from './CopyRow.svelte';
  import { quoted } from './shell';

  const AGENTS: { agent: Agent; title: string }[] = [
    { agent: 'claude', title: 'Claude Code' },
    { agent: 'codex', title: 'Codex' },
    { agent: 'opencode', title: 'opencode' },
  ];

  /** `name` is that of the preset, or else of the model. */
  const { name, preset }: { name: string; preset: string | null } = $props();
  let failure = $state.raw<Failure>();
  let starting = $state<Agent>();
  let lastTried = $state('');

  // A fix changes the settings, and the failure then no longer holds.
  const settings = $derived(JSON.stringify([name, app.state.settings]));
  $effect(() => {
    if (settings) failure = undefined;
  });

  async function start(agent: Agent, title: string) {
    [failure, starting, lastTried] = [undefined, agent, title];
    try {
      await call('prepare_agent', { agent, name });
      const folder = await pickFolder(`Choose the folder that ${title} will work in`);
      if (folder === null) return;
      await call('launch_agent', { agent, name, folder });
      toasts.show({ text: `${title} is starting in a terminal window.` });
    } catch (error) {
      failure = asFailure(error);
    } finally {
      starting = undefined;
    }
  }
</script>

<section class="card stack" aria-labelledby="agents-title">
  <div>
    <h2 id="agents-title">Coding agents</h2>
    <p class="muted">
      Start opens the agent in a terminal, set up for {name}. The agent must be installed already. Its own
      settings files are not changed.
    </p>
  </div>
  <ul class="stack">
    {#each AGENTS as { agent, title } (agent)}
      {const command = $derived(
        `plimsoll launch ${agent}${preset === null ? '' : ` --preset ${quoted(preset)}`}`,
      )}
      <CopyRow name={title} text={command} copyLabel="Copy the command for {title}">
        <button
          class="button small"
          aria-label="Start {title}"
          data-testid="launch-{agent}"
          disabled={starting !== undefined}
          onclick={() => start(agent, title)}
        >
          Start…
        </button>
      </CopyRow>
    {/each}
  </ul>
  {#if failure}
    <FailureCard
      {failure}
      title={failure.code === 'invalid-setting' ? `${lastTried} could not be started` : undefined}
      ondismiss={() => (failure = undefined)}
    />
  {/if}
  <div class="check"><AgentCheck /></div>
</section>

<style>
  h2 {
    margin-bottom: var(--space-1);
    font-size: var(--text-md);
  }

  ul {
    gap: var(--space-2);
    list-style: none;
  }

  .check {
    margin: 0 calc(-1 * var(--space-2)) calc(-1 * var(--space-2));
    padding-top: var(--space-2);
    border-top: 1px solid var(--line);
  }
</style>
