<!-- A row of a list, with a named text to copy. -->
<script lang="ts">
  import type { Snippet } from 'svelte';

  import CopyButton from '../../components/CopyButton.svelte';

  interface Props {
    name: string;
    text: string;
    /** In place of a text that is secret or long. */
    shown?: string;
    copyLabel: string;
    children?: Snippet;
  }

  const { name, text, shown, copyLabel, children }: Props = $props();
</script>

<li class="row">
  <span class="name">{name}</span>
  <code class="grow truncate selectable">{shown ?? text}</code>
  <CopyButton {text} label={copyLabel} />
  {@render children?.()}
</li>

<style>
  .name {
    flex: none;
    width: 150px;
  }

  code {
    font-family: var(--font-mono);
    font-size: var(--text-sm);
  }
</style>
