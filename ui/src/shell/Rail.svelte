<!-- The navigation rail. -->
<script lang="ts">
  import { app } from '../bridge/app.svelte';
  import Logo from '../components/Logo.svelte';
  import { layout } from './layout.svelte';
  import { VIEWS } from './views';
</script>

<nav aria-label="Views">
  <Logo size={36} />
  {#each VIEWS as { view, label, icon: Icon }, index (view)}
    <button
      aria-label={label}
      title="{label} (Ctrl+{index + 1})"
      aria-keyshortcuts="Control+{index + 1}"
      aria-current={layout.view === view ? 'page' : undefined}
      onclick={() => layout.show(view)}
    >
      <Icon /><span>{label}</span>{#if view === 'api' && app.api?.url}<i title="The API is on"></i>{/if}
    </button>
  {/each}
  <p title="Plimsoll {app.constants.version}">v{app.constants.version}</p>
</nav>

<style>
  nav {
    display: flex;
    grid-row: span 2;
    flex-direction: column;
    align-items: center;
    gap: var(--space-1);
    width: 80px;
    padding: var(--space-2) var(--space-1) var(--space-3);
    overflow: hidden auto;
    background: var(--rail);
    color: var(--rail-text);
    font-size: var(--text-xs);
  }

  nav :global(img) {
    margin-bottom: var(--space-3);
  }

  button {
    position: relative;
    display: grid;
    justify-items: center;
    gap: var(--space-1);
    width: 100%;
    padding: var(--space-2) 0;
    border-radius: var(--space-2);
    outline-color: #fff;
    outline-offset: -2px;
  }

  button :global(svg) {
    width: 20px;
    height: 20px;
  }

  button:hover {
    color: #fff;
  }

  button[aria-current] {
    background: var(--rail-active);
    color: #fff;
  }

  p {
    margin-top: auto;
  }

  i {
    position: absolute;
    top: 6px;
    left: calc(50% + 10px);
    width: 7px;
    height: 7px;
    border-radius: 50%;
    background: var(--rail-on);
  }

  @media (height < 700px) {
    nav {
      gap: 0;
    }

    nav :global(img) {
      margin-bottom: var(--space-1);
    }
  }

  /* Zoomed in. */
  @media (height < 590px), (width < 760px) {
    nav {
      width: 48px;
      padding-block: var(--space-1);
    }
    button {
      padding: 6px 0;
    }
    span,
    p,
    nav :global(img) {
      display: none;
    }
  }
</style>
