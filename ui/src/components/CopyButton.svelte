<!-- Copies a text, and shows a tick for a moment. -->
<script lang="ts">
  import Check from '@lucide/svelte/icons/check';
  import Copy from '@lucide/svelte/icons/copy';

  import { copy } from './clipboard';
  import IconButton from './IconButton.svelte';

  const { text, label }: { text: string; label: string } = $props();
  let isCopied = $state(false);
</script>

<IconButton
  small
  icon={isCopied ? Check : Copy}
  label={isCopied ? 'Copied' : label}
  onclick={() => copy(text, (shown) => (isCopied = shown))}
/>
