<!-- Handles the shortcuts, and lists them when asked. -->
<script lang="ts">
  import Dialog from '../../components/Dialog.svelte';
  import { keysOf } from '../../components/keyboard';
  import { layout } from '../../shell/layout.svelte';
  import { SHORTCUTS } from './shortcuts';

  function onkeydown(event: KeyboardEvent) {
    const pressed = keysOf(event) ?? '';
    const shortcut = Object.values(SHORTCUTS)
      .flat()
      .find(({ keys }) => keys.includes(pressed));
    if (!shortcut?.run) return;
    event.preventDefault();
    if (event.repeat || (!shortcut.worksInDialogs && document.querySelector('dialog[open]'))) return;
    // A setting's box stores what was typed in it when it loses the focus.
    if (event.target instanceof HTMLInputElement) {
      event.target.blur();
      event.target.focus();
    }
    shortcut.run();
  }
</script>

<svelte:window {onkeydown} />

{#if layout.showsShortcuts}
  <Dialog isWide title="Keyboard shortcuts" onclose={() => (layout.showsShortcuts = false)}>
    <div class="groups">
      {#each Object.entries(SHORTCUTS) as [name, shortcuts] (name)}
        <section>
          <h3 class="eyebrow">{name}</h3>
          <dl>
            {#each shortcuts as { keys, does } (does)}
              <dt>{does}</dt>
              <dd><kbd>{keys[0]?.replace(/(?<=\w)\+/g, ' ')}</kbd></dd>
            {/each}
          </dl>
        </section>
      {/each}
    </div>
  </Dialog>
{/if}

<style>
  .groups {
    columns: 300px;
    column-gap: var(--space-6);
  }

  section {
    padding-bottom: var(--space-4);
    break-inside: avoid;
  }

  dl {
    display: grid;
    grid-template-columns: minmax(0, 1fr) auto;
    gap: var(--space-1) var(--space-3);
    margin-top: var(--space-2);
  }

  dd {
    text-align: right;
  }

  kbd {
    padding: 1px 6px;
    border: 1px solid var(--line-strong);
    border-radius: var(--space-1);
    background: var(--panel);
    font: inherit;
    font-size: var(--text-sm);
    word-spacing: 3px;
  }
</style>
