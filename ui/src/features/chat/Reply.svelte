<!-- A reply, stored or being written. -->
<script lang="ts">
  import Info from '@lucide/svelte/icons/info';

  import { app } from '../../bridge/app.svelte';
  import type { Message } from '../../bridge/types';
  import FailureCard from '../../components/FailureCard.svelte';
  import { FAILURE_TITLES } from '../../components/failure-titles';
  import { isRestart } from '../../components/fixes';
  import Fold from '../../components/Fold.svelte';
  import Sources from '../documents/Sources.svelte';
  import ToolCalls from '../tools/ToolCalls.svelte';
  import Markdown from './markdown/Markdown.svelte';
  import MessageEditor from './MessageEditor.svelte';
  import PromptProgress from './PromptProgress.svelte';
  import { awaitsFix, endedWithEngine } from './replies';
  import ReplyFooter from './ReplyFooter.svelte';
  import Shorten from './Shorten.svelte';
  import { describeWait } from './waiting';

  interface Props {
    message: Message;
    isLast: boolean;
    /** As one side of a comparison, which has its own heading and footer. */
    isCompared?: boolean;
  }

  const { message, isLast, isCompared = false }: Props = $props();
  let isEditing = $state(false);

  const live = $derived(app.liveReply(message.id));
  const isLive = $derived(live !== undefined);
  const text = $derived((live ?? message).text);
  const reasoning = $derived((live ?? message).reasoning);
  const isThinking = $derived(isLive && text === '');
  const { engine } = $derived(app.state);
  const diedWithEngine = $derived(endedWithEngine(message, engine));
  /** A reply that is continued has its text already, and reads it again with the prompt. */
  const isReading = $derived(
    live !== undefined &&
      (live.is_waiting ||
        live.step !== null ||
        text + reasoning === '' ||
        (text === message.text && live.read_tokens < live.usage.prompt_tokens)),
  );
  const notes = $derived((live ?? message).usage?.notes ?? []);
  const failure = $derived.by(() => {
    if (isLive) return null;
    // The engine's own may have one more fix: going back to the settings that worked.
    return diedWithEngine && engine.status === 'failed' ? engine.failure : message.failure;
  });
  const shortenings = $derived(failure?.fixes.filter((fix) => 'context-overflow' in fix.set) ?? []);
  const fixes = $derived(
    failure?.fixes.filter((fix) => !shortenings.includes(fix) && (diedWithEngine || !isRestart(fix))),
  );
  /** Only the last reply can be continued. One with no text can be written again wherever it is. */
  const retry = $derived(!isCompared && (isLast || message.text === '') ? message : undefined);
</script>

{#snippet shorten()}
  <Shorten fixes={shortenings} message={message.id} isFirst={fixes?.length === 0} />
{/snippet}

<article
  aria-label="Reply"
  aria-busy={isLive}
  data-testid="message"
  data-id={message.id}
  data-role="assistant"
>
  {#if !isCompared}<h2 class="truncate">
      {message.model ?? 'Model'}{#if message.preset}<span>
          · {message.preset}
        </span>{/if}{#if message.is_edited}<span>· edited by you</span>{/if}
    </h2>{/if}
  {#if reasoning}
    <Fold title={isThinking ? 'Thinking…' : 'Reasoning'}>
      <div class="reasoning"><Markdown text={reasoning} isFinished={!isThinking} /></div>
    </Fold>
  {/if}
  {#if isEditing}
    <MessageEditor {message} onclose={() => (isEditing = false)} />
  {:else if text}
    <Markdown {text} isFinished={!isLive} />
  {/if}
  {#if live && isReading}<PromptProgress
      {live}
      wait={live.is_waiting ? describeWait(message, isCompared) : undefined}
    />{/if}
  {#if message.calls.length > 0}<ToolCalls {message} {isLast} />{/if}
  {#if message.sources.length > 0}<Sources sources={message.sources} />{/if}
  {#each notes as note, index (index)}<p class="note" data-testid="reply-note"><Info />{note}</p>{/each}
  {#if failure}
    <div class="failure">
      {#if isLast && awaitsFix(message, engine)}
        <FailureCard
          {failure}
          {fixes}
          {retry}
          canReload={diedWithEngine}
          otherWays={shortenings.length > 0 ? shorten : undefined}
        />
      {:else}
        <Fold title={FAILURE_TITLES[failure.code]}><FailureCard {failure} {fixes} {retry} /></Fold>
      {/if}
    </div>
  {/if}
  {#if !isLive && !isEditing && !isCompared}<ReplyFooter
      {message}
      {isLast}
      onedit={() => (isEditing = true)}
    />{/if}
</article>

<style>
  article {
    margin-top: var(--space-4);
  }

  h2 {
    margin-bottom: var(--space-1);
    color: var(--muted);
    font-size: var(--text-sm);
  }

  h2 span {
    margin-left: var(--space-1);
    font-weight: 400;
  }

  .reasoning {
    --text-lg: var(--text-md);
    margin: var(--space-1) 0 var(--space-3) 7px;
    padding-left: var(--space-3);
    border-left: 2px solid var(--line);
    color: var(--muted);
  }

  .note {
    display: flex;
    gap: var(--space-1);
    margin-top: var(--space-2);
    color: var(--warn);
    font-size: var(--text-sm);
    line-height: 18px;
  }

  .note :global(svg) {
    flex: none;
    margin-top: 1px;
  }

  .failure {
    margin-top: var(--space-2);
  }
</style>
