<!-- The context's slider moves by ratios, not by equal steps, and ends at the model's trained context. -->
<script lang="ts">
  import { app } from '../../bridge/app.svelte';
  import type { Slider as Range, Value } from '../../bridge/types';
  import Slider from './Slider.svelte';
  import { contextStops, nearestStop } from './values';

  interface Props {
    label: string;
    range: Range;
    value: Value;
    disabled: boolean;
    onslide: (tokens: number) => void;
  }

  const { label, range, value, disabled, onslide }: Props = $props();
  const { engine, model } = $derived(app.state);
  const most = $derived(model?.trained_context ?? range.max);
  const stops = $derived(contextStops(range.min, most));
  const tokens = $derived.by(() => {
    if (Number(value) > 0) return Number(value);
    return value !== 'max' && engine.status === 'ready' ? engine.loaded.context_tokens : most;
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
