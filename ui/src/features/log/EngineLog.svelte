<!-- The newest lines of the engine's log. It follows the end until the reader scrolls away from it. -->
<script lang="ts">
  import Check from '@lucide/svelte/icons/check';
  import ClipboardList from '@lucide/svelte/icons/clipboard-list';
  import Copy from '@lucide/svelte/icons/copy';

  import { asFailure, call } from '../../bridge';
  import type { LogLines } from '../../bridge/types';
  import { copy } from '../../components/clipboard';
  import { counted, grouped } from '../../components/format';
  import SearchBox from '../../components/SearchBox.svelte';

  const REFRESH_MS = 1000;
  const TYPING_MS = 150;
  const NEAR_END_PX = 24;

  let search = $state('');
  let found = $state.raw<LogLines>();
  let problem = $state<string>();
  let follows = $state(true);
  let copied = $state<'lines' | 'report'>();
  let box = $state<HTMLElement>();
  const text = $derived(found?.lines.join('\n') ?? '');

  $effect(() => {
    const words = search;
    let isCurrent = true;
    let timer = setTimeout(() => void refresh(), words ? TYPING_MS : 0);
    follows = true;

    async function refresh() {
      try {
        // The oldest lines drop out as new ones come, which would move the ones being read.
        const latest = follows ? await call('engine_log', { search: words }) : found;
        if (isCurrent) [found, problem] = [latest, undefined];
      } catch (error) {
        if (isCurrent) problem = asFailure(error).message;
      }
      if (isCurrent) timer = setTimeout(() => void refresh(), REFRESH_MS);
    }

    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  });

  $effect(() => {
    if (box && text && follows) box.scrollTop = box.scrollHeight;
  });

  function onscroll() {
    if (box) follows = box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END_PX;
  }

  const confirm = (what: typeof copied) => (isShown: boolean) => (copied = isShown ? what : undefined);
</script>

<div class="row">
  <SearchBox bind:value={search} label="Search the log" />
  <button class="button" disabled={!text} onclick={() => copy(text, confirm('lines'))}>
    {#if copied === 'lines'}<Check />{:else}<Copy />{/if} Copy lines
  </button>
  <button
    class="button"
    title="Versions, hardware, settings, plan and evidence, without chat text, keys or your name"
    onclick={() => copy(call('bug_report', { failure: null }), confirm('report'))}
  >
    {#if copied === 'report'}<Check />{:else}<ClipboardList />{/if} Copy report
  </button>
</div>
{#if problem}<p class="error-text selectable" role="alert">{problem}</p>{/if}
{#if text}
  <!-- svelte-ignore a11y_no_noninteractive_tabindex (the keyboard must be able to scroll it) -->
  <pre
    class="lines selectable"
    role="region"
    aria-label="The engine's log"
    tabindex="0"
    data-testid="log-lines"
    bind:this={box}
    {onscroll}>{text}</pre>
{:else}
  <p class="lines empty muted" data-testid="log-empty">
    {#if found && search.trim()}
      No line holds all of these words.
    {:else if found}
      The log is empty. Load a model, and the engine's lines appear here.
    {/if}
  </p>
{/if}
{#if text.includes('ret = 2')}<p class="facts">
    Lines that end in “ret = 2” are harmless, although they say “failed”. Plimsoll interrupted the engine
    there, because you pressed Stop or other work came first.
  </p>{/if}
{#if found}
  <footer class="row muted">
    <span class="grow truncate selectable" title={found.file} data-testid="log-file">{found.file}</span>
    {#if !follows}<button class="button small" onclick={() => (follows = true)}>Follow the end</button>{/if}
    <span data-testid="log-count">
      {found.lines.length < found.matches ? `The newest ${grouped(found.lines.length)} of ` : ''}{counted(
        found.matches,
        'line',
      )}
    </span>
  </footer>
{/if}

<style>
  .lines {
    flex: 1;
    min-height: 120px;
    padding: var(--space-2) var(--space-3);
    overflow: auto;
    border: 1px solid var(--line);
    border-radius: var(--radius);
    background: var(--panel);
    contain: strict;
  }

  pre {
    font-size: var(--text-sm);
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }

  .empty {
    display: grid;
    place-items: center;
    text-align: center;
  }

  footer {
    min-height: var(--space-5);
    font-size: var(--text-sm);
  }
</style>
