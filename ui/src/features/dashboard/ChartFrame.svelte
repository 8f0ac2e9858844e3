<!-- Measures the width that a chart inside it will have, so that Rust draws the first one at its size. -->
<script lang="ts">
  import type { Snippet } from 'svelte';

  let { width = $bindable(), children }: { width: number; children: Snippet } = $props();
</script>

<div class="frame">
  <div class="ruler" bind:clientWidth={width}></div>
  {@render children()}
</div>

<style>
  .frame {
    position: relative;
  }

  .ruler {
    position: absolute;
    inset-inline: calc(var(--space-4) + 1px);
  }
</style>
