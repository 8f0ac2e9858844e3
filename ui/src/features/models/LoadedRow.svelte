<!-- One loaded model: what it takes, who uses it, and what can be done with it. -->
<script lang="ts">
  import Pin from '@lucide/svelte/icons/pin';

  import type { LoadedModel } from '../../bridge/types';
  import FailureCard from '../../components/FailureCard.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import { layout } from '../../shell/layout.svelte';
  import Mark from '../check/Mark.svelte';
  import { standing, WORDING } from '../check/standing';
  import { describeSize, describeState, describeUse, isResident } from './loaded';
  import { modelName } from './names';

  const { model }: { model: LoadedModel } = $props();
  const { id, state, is_pinned } = $derived(model);
  const name = $derived(modelName(model.path, model.name));
  const checked = $derived(standing(model.check));
  const removal = $derived(state.status === 'failed' ? 'Dismiss' : 'Unload');

  function chat() {
    void attempt('chat_with', { id });
    layout.show('chat');
  }
</script>

<li class="stack" data-testid="loaded-model" data-name={name} data-status={state.status}>
  <div class="row top">
    <div class="about">
      <p class="row title">
        <span class="name truncate" title={model.path}>{name}</span>
        {#if model.preset !== null}<span class="muted truncate">Preset: {model.preset}</span>{/if}
        {#if model.is_chat_model}<span class="badge">The chat’s model</span>{/if}
        {#if model.is_embedder}<span class="badge">Embeddings</span>{/if}
      </p>
      <p class="facts">
        <b class={state.status}>{describeState(model)}</b>
        {#each describeSize(model) as fact, index (index)}{` · ${fact}`}{/each}
        {#if state.status === 'ready' && !model.is_embedder}
          ·
          <span class="check" title={WORDING[checked].meaning} data-testid="loaded-check">
            <Mark standing={checked} />
            {WORDING[checked].word}
          </span>
        {/if}
      </p>
      <p class="facts" data-testid="loaded-use">{describeUse(model)}</p>
    </div>
    <div class="row">
      {#if model.can_chat && !model.is_chat_model && isResident(model)}
        <button class="button" aria-label="Chat with it: {name}" onclick={chat}>Chat with it</button>
      {/if}
      {#if state.status !== 'failed'}
        <button
          class={['button even', { pinned: is_pinned }]}
          aria-label="{is_pinned ? 'Unpin' : 'Pin'} {name}"
          disabled={state.status === 'stopping'}
          onclick={() => attempt('pin_model', { id, is_pinned: !is_pinned })}
        >
          <Pin fill={is_pinned ? 'currentColor' : 'none'} />
          {is_pinned ? 'Unpin' : 'Pin'}
        </button>
      {/if}
      <button
        class="button even"
        aria-label="{removal} {name}"
        title={model.users.length > 0 ? 'This also ends what it is working on' : undefined}
        disabled={state.status === 'stopping'}
        onclick={() => attempt('unload_model', { id })}
      >
        {removal}
      </button>
    </div>
  </div>
  <!-- The failure of the chat's model is above the view. Fixes change the form, so no other model gets any. -->
  {#if state.status === 'failed' && !model.is_chat_model}<FailureCard
      failure={state.failure}
      fixes={[]}
    />{/if}
</li>

<style>
  li.stack {
    gap: var(--space-2);
    padding-block: var(--space-3);
  }

  .top {
    flex-wrap: wrap;
  }

  .about {
    flex: 1 1 240px;
    min-width: 0;
    overflow-wrap: anywhere;
  }

  .title {
    flex-wrap: wrap;
    row-gap: 0;
  }

  b {
    color: var(--text);
    font-weight: 500;
  }

  .failed {
    color: var(--bad);
  }

  .check {
    white-space: nowrap;
  }

  .check :global(svg) {
    width: var(--space-3);
    height: var(--space-3);
    vertical-align: -2px;
  }

  .even {
    width: 80px;
    padding: 0;
  }

  .pinned {
    border-color: transparent;
    background: var(--accent-soft);
    color: var(--accent);
  }
</style>
