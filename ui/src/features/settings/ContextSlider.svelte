<!-- The context's slider moves by ratios, not by equal steps, and ends at the model's trained context. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';

  import Slider from './Slider.svelte';
  import { contextStops, nearestStop, type SliderProps } from './values';

  const { label, range, value, disabled, onslide }: SliderProps = $props();
  const { model } = $derived(app.state);
  const most = $derived(model?.trained_context ?? range.max);
  const stops = $derived(contextStops(range.min, most));
  const tokens = $derived.by(() => {
    if (Number(value) > 0) return Number(value);
    return Number(app.planning.plan?.settings['ctx-size'] ?? most);
  });
</script>

<Slider
  {label}
  {disabled}
  range={{ min: 0, max: stops.length - 1, step: 1 }}
  position={nearestStop(stops, tokens)}
  reading={String(value)}
  onslide={(position: number) => onslide(stops[position] ?? most)}
/>
