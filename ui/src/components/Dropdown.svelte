<!-- A button that opens a panel of buttons. Arrows move through them; Escape or a click outside closes it. -->
<script lang="ts">
  import ChevronDown from '@lucide/svelte/icons/chevron-down';
  import type { Snippet } from 'svelte';
  import type { HTMLButtonAttributes } from 'svelte/elements';

  interface Props {
    label: string;
    testid: string;
    face: Snippet;
    children: Snippet<[close: () => void]>;
    onopen?: () => unknown;
    /** The panel opens to the left, for a button near the window's right edge. */
    isAtEnd?: boolean;
    opensUp?: boolean;
    attributes?: HTMLButtonAttributes;
  }

  const {
    label,
    testid,
    face,
    children,
    onopen,
    isAtEnd = false,
    opensUp = false,
    attributes,
  }: Props = $props();
  let isOpen = $state(false);
  let root: HTMLElement;
  let trigger: HTMLElement;

  function close() {
    isOpen = false;
    trigger.focus();
  }

  function toggle() {
    isOpen = !isOpen;
    if (isOpen) onopen?.();
  }

  function closeIfOutside({ target }: Event) {
    if (target instanceof Node && !root.contains(target)) isOpen = false;
  }

  function onkeydown(event: KeyboardEvent) {
    if (!isOpen) return;
    if (event.key === 'Escape') close();
    if (event.key !== 'ArrowDown' && event.key !== 'ArrowUp') return;
    event.preventDefault();
    const items = [...root.querySelectorAll<HTMLElement>('.menu-item:enabled')];
    const current = items.findIndex((item) => item === document.activeElement);
    const next = event.key === 'ArrowDown' ? current + 1 : Math.max(current, 0) - 1;
    items.at(next % items.length)?.focus();
  }
</script>

<svelte:window onpointerdown={closeIfOutside} onfocusin={closeIfOutside} {onkeydown} />

<div class="dropdown" bind:this={root}>
  <button
    class="button"
    title={label}
    aria-expanded={isOpen}
    data-testid={testid}
    bind:this={trigger}
    onclick={toggle}
    {...attributes}
  >
    {@render face()}
    <ChevronDown class="muted" />
  </button>
  {#if isOpen}
    <div class={['panel', { end: isAtEnd, up: opensUp }]} role="group" aria-label={label}>
      {@render children(close)}
    </div>
  {/if}
</div>

<style>
  .dropdown {
    position: relative;
    display: flex;
    min-width: 0;
  }

  .button {
    flex: 0 1 auto;
    min-width: 0;
    max-width: 380px;
    padding-right: var(--space-2);
  }

  .panel {
    position: absolute;
    z-index: 10;
    top: calc(100% + var(--space-1));
    width: var(--panel-width, 340px);
    max-height: calc(100vh - 80px);
    padding: var(--space-1);
    overflow-y: auto;
    border: 1px solid var(--line-strong);
    border-radius: var(--space-2);
    background: var(--raised);
    color: var(--text);
    box-shadow: var(--shadow);
  }

  .up {
    top: auto;
    bottom: calc(100% + var(--space-1));
  }

  .end {
    right: 0;
  }

  .panel :global(hr) {
    margin: var(--space-1) calc(-1 * var(--space-1));
    border: 0;
    border-top: 1px solid var(--line);
  }

  @media (width < 760px) {
    .panel {
      position: fixed;
      inset: 40px var(--space-2) auto 56px;
      width: auto;
      max-height: calc(100vh - 48px);
    }
  }
</style>
