<!-- The open chat, with the composer below it. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import Logo from '../../components/Logo.svelte';
  import Notice from '../../components/Notice.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import { modelName } from '../models/names';
  import ProjectPage from '../projects/ProjectPage.svelte';
  import ChatBar from './ChatBar.svelte';
  import Composer from './Composer.svelte';
  import Transcript from './Transcript.svelte';

  const { engine } = $derived(app.state);
  const preset = $derived(app.presets.find(({ name }) => name === app.project?.preset)?.name);
</script>

{#if preset !== undefined && preset !== app.state.preset}
  <Notice
    id="project-preset-notice"
    isRemark
    text="This chat's project has the preset {preset}, which is not in use."
  >
    <button class="button small" onclick={() => attempt('apply_preset', { name: preset })}>Use it</button>
  </Notice>
{/if}
<ChatBar />
{#if app.chat}
  {#key app.chat.id}<Transcript messages={app.chat.messages} />{/key}
{:else if app.project}
  <ProjectPage project={app.project} />
{:else}
  <div class="empty">
    {#if engine.status !== 'failed' && !app.state.problem}
      <Logo size={48} />
      <h1>New chat</h1>
      <p class="muted">
        {#if engine.status === 'ready'}
          Write a message below. {modelName(engine.model.path, engine.model.name)} answers on this computer.
        {:else if engine.status === 'loading'}
          {modelName(engine.model.path, engine.model.name)} is loading. You can start typing.
        {:else if app.waitsForRoom}
          The model is waiting for room, until another has ended its reply. You can start typing.
        {:else if app.state.preparing}
          The memory is being planned. You can start typing.
        {:else if app.isSearching}
          The model gave wrong output in its check, so other settings are being tried.
        {:else if app.state.is_dozing}
          The model was unloaded, for being idle or to make room for another. Your message loads it again.
        {:else}
          Load the model to start chatting.
        {/if}
      </p>
    {/if}
  </div>
{/if}
<Composer />

<style>
  .empty {
    display: grid;
    flex: 1;
    place-content: center;
    justify-items: center;
    gap: var(--space-2);
    padding: 0 var(--space-6);
    overflow: hidden;
    text-align: center;
    overflow-wrap: anywhere;
  }

  h1 {
    margin-top: var(--space-2);
    font-size: var(--text-xl);
  }
</style>
