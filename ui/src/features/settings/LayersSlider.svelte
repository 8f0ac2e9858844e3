<!-- The GPU layers' slider ends at the model's last layer, and under auto stands where the plan does. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import Slider from './Slider.svelte';
  import type { SliderProps } from './values';

  const { label, range, value, disabled, onslide }: SliderProps = $props();
  const max = $derived(app.state.model ? app.state.model.layers + 1 : range.max);
  const resolved = $derived(value === 'auto' ? (app.planning.plan?.settings['n-gpu-layers'] ?? 0) : value);
</script>

<Slider
  {label}
  {disabled}
  {onslide}
  range={{ ...range, max }}
  position={resolved === 'all' ? max : Number(resolved)}
  reading={String(value)}
/>
