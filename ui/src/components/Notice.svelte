<!-- A warning, or a plain remark, across the top of the view. -->
<script lang="ts">
  import Info from '@lucide/svelte/icons/info';
  import TriangleAlert from '@lucide/svelte/icons/triangle-alert';
  import X from '@lucide/svelte/icons/x';
  import type { Snippet } from 'svelte';

  import IconButton from './IconButton.svelte';

  interface Props {
    id: string;
    text: string;
    isRemark?: boolean;
    ondismiss?: () => void;
    /** A button that answers it. */
    children?: Snippet;
  }

  const { id, text, isRemark = false, ondismiss, children }: Props = $props();
</script>

<div class={['row selectable', { remark: isRemark }]} role="status" data-testid={id}>
  {#if isRemark}<Info color="var(--accent)" />{:else}<TriangleAlert color="var(--warn)" />{/if}
  <p class="grow">{text}</p>
  {@render children?.()}
  {#if ondismiss}<IconButton small icon={X} label="Dismiss" onclick={ondismiss} />{/if}
</div>

<style>
  div {
    flex: none;
    min-height: var(--space-6);
    padding: var(--space-1) var(--space-2) var(--space-1) var(--space-4);
    background: var(--warn-soft);
    font-size: var(--text-sm);
    overflow-wrap: anywhere;
  }

  .remark {
    background: var(--accent-soft);
  }
</style>
