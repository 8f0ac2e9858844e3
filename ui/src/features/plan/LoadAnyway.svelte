<!-- A plan is advice: the user can always overrule it. -->
<script lang="ts">
  import { attempt } from '../../components/toasts.svelte';
</script>

<button class="button" data-testid="load-anyway" onclick={() => attempt('load_anyway', {})}>
  Load anyway
</button>
<p class="muted">It may fail to load, or run out of memory in a chat.</p>
