<!-- A number: a box, the words that may stand in its place, and a slider over its usual range. -->
<script lang="ts">
  import ContextSlider from './ContextSlider.svelte';
  import LayersSlider from './LayersSlider.svelte';
  import Slider from './Slider.svelte';
  import { typedValue, type Control } from './values';
  import WordButtons from './WordButtons.svelte';

  const control: Control = $props();
  const { spec, value, attributes, edit, commit } = $derived(control);
  const { disabled } = $derived(attributes);
  const showsUnit = $derived(spec.unit !== '' && !spec.words.includes(String(value)));
</script>

{#if !spec.slider}<WordButtons {...control} />{/if}
<div class={['box', { wide: spec.unit !== '', 'with-unit': showsUnit }]}>
  <input
    class="input"
    spellcheck="false"
    autocomplete="off"
    title={spec.unit || undefined}
    {value}
    oninput={(event) => edit(event.currentTarget.value)}
    onchange={(event) => commit(typedValue(event.currentTarget.value))}
    {...attributes}
  />
  {#if showsUnit}<span class="unit muted">{spec.unit}</span>{/if}
</div>
{#if spec.slider}
  <div class="slider row">
    {#if spec.key === 'ctx-size'}
      <ContextSlider label={spec.label} range={spec.slider} {value} {disabled} onslide={commit} />
    {:else if spec.key === 'n-gpu-layers'}
      <LayersSlider label={spec.label} range={spec.slider} {value} {disabled} onslide={commit} />
    {:else}
      <Slider label={spec.label} range={spec.slider} position={Number(value)} {disabled} onslide={commit} />
    {/if}
    <WordButtons {...control} />
  </div>
{/if}

<style>
  .box {
    position: relative;
    width: 80px;
  }

  .wide {
    width: 120px;
  }

  input {
    text-align: right;
  }

  .with-unit input {
    padding-right: 50px;
  }

  .unit {
    position: absolute;
    top: 0;
    right: var(--space-2);
    font-size: var(--text-xs);
    line-height: var(--control);
    pointer-events: none;
  }

  .slider {
    gap: var(--space-1);
    width: 100%;
  }
</style>
