<!-- A scrolling view with a title. -->
<script lang="ts">
  import type { Snippet } from 'svelte';

  interface Props {
    title: string;
    lead: string;
    isWide?: boolean;
    children: Snippet;
  }

  const { title, lead, isWide = false, children }: Props = $props();
</script>

<!-- svelte-ignore a11y_no_noninteractive_tabindex (WebKit scrolls by keyboard only what can take the focus) -->
<section class="scroller" aria-label={title} tabindex="0">
  <div class={['page', { wide: isWide }]}>
    <header>
      <h1>{title}</h1>
      <p class="muted">{lead}</p>
    </header>
    {@render children()}
  </div>
</section>

<style>
  .scroller {
    flex: 1;
    overflow-y: auto;
    outline-offset: -2px;
    contain: strict;
  }

  .page {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: var(--space-4);
    max-width: calc(var(--reading-width) + 120px);
    margin: 0 auto;
    padding: var(--space-5);
  }

  .wide {
    max-width: 2000px;
  }

  h1 {
    font-size: var(--text-xl);
  }
</style>
