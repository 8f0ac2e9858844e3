<!-- Says which unsaved settings a switch of model or preset has replaced, and brings them back. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import { counted } from '../../components/format';
  import Notice from '../../components/Notice.svelte';
  import { attempt } from '../../components/toasts.svelte';

  const MOST_NAMED = 4;

  const labels = $derived(
    app.constants.fields.flatMap(({ spec }) => (app.state.replaced.includes(spec.key) ? spec.label : [])),
  );
  const text = $derived.by(() => {
    const more = labels.length - MOST_NAMED;
    const named = more > 0 ? [...labels.slice(0, MOST_NAMED), counted(more, 'other setting')] : labels;
    const list = new Intl.ListFormat('en-GB').format(named);
    return labels.length === 1
      ? `Your unsaved change to ${list} was replaced.`
      : `Your unsaved changes to ${list} were replaced.`;
  });
</script>

{#if labels.length > 0}
  <Notice id="replaced" {text} ondismiss={() => attempt('forget_replaced', {})}>
    <button
      class="button small"
      title="Go back to the model, the preset and the settings that you had"
      onclick={() => attempt('restore_replaced', {})}
    >
      Undo
    </button>
  </Notice>
{/if}
