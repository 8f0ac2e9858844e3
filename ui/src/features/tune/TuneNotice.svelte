<!-- Tells the other views why no model is loaded. -->
<script lang="ts">
  import Notice from '../../components/Notice.svelte';
  import { layout } from '../../shell/layout.svelte';
</script>

<Notice
  isRemark
  id="tune-notice"
  text="Tune is running, so no model is loaded. Loading one ends Tune and keeps its results."
>
  <button class="button small" onclick={() => layout.show('tune')}>Show Tune</button>
</Notice>
