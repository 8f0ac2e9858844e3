<!-- A text box that filters a list. Escape clears it. -->
<script lang="ts">
  import Search from '@lucide/svelte/icons/search';

  let { value = $bindable(), label, hint }: { value: string; label: string; hint?: string } = $props();
</script>

<div class="search grow">
  <Search />
  <input
    class="input"
    type="search"
    aria-label={label}
    placeholder={hint ?? label}
    spellcheck="false"
    bind:value
    onkeydown={(event) => {
      if (event.key === 'Escape') value = '';
    }}
  />
</div>

<style>
  .search {
    position: relative;
  }

  .search :global(svg) {
    position: absolute;
    top: 7px;
    left: var(--space-2);
    color: var(--muted);
    pointer-events: none;
  }

  input {
    padding-left: var(--control);
  }

  input::-webkit-search-decoration {
    display: none;
  }
</style>
