<!-- Tells the other views why the chat's model is not loaded. -->
<script lang="ts">
  import Notice from '../../components/Notice.svelte';
  import { layout } from '../../shell/layout.svelte';
</script>

<Notice
  isRemark
  id="tune-notice"
  text="Tune is running, so the chat’s model is unloaded. Loading a model ends Tune and keeps its results."
>
  <button class="button small" onclick={() => layout.show('tune')}>Show Tune</button>
</Notice>
