<!-- The messages of a chat. It follows a growing reply until the user scrolls up. -->
<script lang="ts">
  import ArrowDown from '@lucide/svelte/icons/arrow-down';
  import { tick, untrack } from 'svelte';
  import { innerHeight } from 'svelte/reactivity/window';

  import { app } from '../../bridge/app.svelte';
  import type { Message } from '../../bridge/types';
  import Comparison from './compare/Comparison.svelte';
  import Question from './Question.svelte';
  import { leftOut } from './replies';
  import Reply from './Reply.svelte';
  import { sought } from './sought.svelte';
  import Summary from './Summary.svelte';

  /** Only the last so many messages are built at first, so a long chat opens and streams like a short one. */
  const PAGE = 20;

  /**
   * Empty room below the last message, in pixels. A scroll repaints the whole transcript, so text fills
   * this room first and the view moves once in several lines.
   */
  const runway = $derived(Math.round((innerHeight.current ?? 0) / 6));

  const { messages }: { messages: Message[] } = $props();
  let scroller: HTMLElement;
  let content: HTMLElement;
  let isFollowing = $state(true);
  let isHeld = false;
  let lastTop = 0;
  const openChat = $derived(app.chat?.id);
  const cut = $derived(leftOut(messages));
  /** A later summary includes the earlier ones. */
  const summarized = $derived(messages.findLast(({ summary }) => summary !== null));
  const comparison = $derived(app.comparison?.chat === openChat ? app.comparison : null);
  const isComparing = $derived(comparison !== null);
  /** What follows the compared message is one of its versions. */
  const end = $derived(messages.findIndex(({ id }) => id === comparison?.question) + 1 || messages.length);
  let wantedStart = $state(untrack(() => messages.length) - PAGE);
  const start = $derived(Math.max(0, Math.min(wantedStart, end - PAGE)));

  async function showEarlier() {
    const below = scroller.scrollHeight - scroller.scrollTop;
    wantedStart = start - PAGE;
    await tick();
    lastTop = scroller.scrollTop = scroller.scrollHeight - below;
  }

  async function reveal(index: number, id: number) {
    [wantedStart, isFollowing, sought.message] = [Math.min(start, index - 2), false, null];
    await tick();
    content.querySelector(`[data-id="${id}"]`)?.scrollIntoView({ block: 'start' });
    isFollowing = distanceToEnd() <= runway;
  }

  $effect(() => {
    const index = messages.findIndex(({ id }) => id === sought.message);
    if (sought.message !== null && index >= 0) void reveal(index, sought.message);
  });

  const distanceToEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

  function follow() {
    isFollowing = true;
    scroller.scrollTop = scroller.scrollHeight;
    lastTop = scroller.scrollTop;
  }

  function onscroll() {
    const top = scroller.scrollTop;
    // Content that shrinks also moves the view up, but leaves it at the end.
    if (top < lastTop) isFollowing = distanceToEnd() < 2;
    else if (top > lastTop && distanceToEnd() < runway) isFollowing = true;
    lastTop = top;
    if (start > 0 && !isFollowing && top < runway) void showEarlier();
  }

  /** Opening a folded part grows the content too, and the user wants to read it where it is. */
  function holdStill({ target }: MouseEvent) {
    if (target instanceof Element && target.closest('[aria-expanded="false"]')) isHeld = !app.isWriting;
  }

  $effect(() => {
    // Called after layout, so reading the sizes forces none.
    const observer = new ResizeObserver(() => {
      if (isHeld) isFollowing &&= distanceToEnd() <= runway;
      else if (isFollowing && distanceToEnd() > runway) follow();
      isHeld = false;
    });
    observer.observe(content);
    observer.observe(scroller);
    follow();
    return () => observer.disconnect();
  });

  $effect(() => {
    if (!app.isWriting) return;
    // A reply that follows a call was not asked for just now, and must not move the view.
    const isUnasked = () => messages.slice(-2).some(({ calls }) => calls.length > 0);
    if (!isComparing && untrack(() => !isFollowing && isUnasked())) return;
    wantedStart = untrack(() => end) - PAGE;
    follow();
  });
</script>

<div class="transcript">
  <!-- svelte-ignore a11y_no_noninteractive_tabindex (WebKit scrolls by keyboard only what can take the focus) -->
  <section class="scroller" aria-label="Messages" tabindex="0" bind:this={scroller} {onscroll}>
    <div class="content" style:padding-bottom="{runway}px" bind:this={content} onclickcapture={holdStill}>
      {#if start > 0}<button class="button small quiet" onclick={showEarlier}>
          Show earlier messages
        </button>{/if}
      {#each messages.slice(start, end) as message, offset (message.id)}
        {const index = $derived(start + offset)}
        {#if index === cut && cut > 0}
          <p class="cut row" data-testid="cut">The model no longer sees the messages above</p>
        {/if}
        {#if message.role === 'assistant'}
          <Reply {message} isLast={index === messages.length - 1} />
        {:else}
          <Question {message} />
        {/if}
        {#if message === summarized}<Summary message={message.id} summary={message.summary ?? ''} />{/if}
      {/each}
      {#if comparison}<Comparison {comparison} />{/if}
    </div>
  </section>
  {#if !isFollowing}
    <button class="button latest" onclick={follow}><ArrowDown /> Latest</button>
  {/if}
</div>

<style>
  .transcript {
    position: relative;
    flex: 1;
    contain: strict;
  }

  .scroller {
    position: absolute;
    inset: 0;
    overflow: hidden scroll;
    outline-offset: -2px;
  }

  .content {
    max-width: calc(var(--reading-width) + 2 * var(--space-5));
    margin: 0 auto;
    padding: var(--space-1) var(--space-4) 0 var(--space-5);
  }

  .cut {
    margin-top: var(--space-4);
    color: var(--warn);
    font-size: var(--text-sm);
  }

  .cut::before,
  .cut::after {
    flex: 1;
    border-top: 1px dashed currentcolor;
    content: '';
  }

  .latest {
    position: absolute;
    right: var(--space-5);
    bottom: var(--space-2);
  }
</style>
