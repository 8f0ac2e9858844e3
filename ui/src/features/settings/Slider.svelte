<!-- A slider that reports every step of a drag. -->
<script lang="ts">
  import type { Slider } from '../../bridge/types';

  interface Props {
    label: string;
    range: Slider;
    position: number;
    /** What the position stands for, where it is not the value itself. */
    reading?: string;
    disabled: boolean;
    onslide: (position: number) => void;
  }

  const { label, range, position, reading, disabled, onslide }: Props = $props();
  const { min, max, step } = $derived(range);
  let lastNumber = 0;
  // It stays where it was while the box beside it holds something that is not a number.
  const shown = $derived.by(() => {
    if (Number.isFinite(position)) lastNumber = position;
    return Math.min(Math.max(lastNumber, min), max);
  });
</script>

<input
  type="range"
  aria-label="{label} slider"
  aria-valuetext={reading}
  {min}
  {max}
  {step}
  {disabled}
  value={shown}
  style:--filled="{max > min ? ((shown - min) / (max - min)) * 100 : 100}%"
  oninput={(event) => onslide(event.currentTarget.valueAsNumber)}
/>

<style>
  input {
    flex: 1;
    min-width: 0;
  }

  input:not(:last-child) {
    margin-right: var(--space-1);
  }
</style>
