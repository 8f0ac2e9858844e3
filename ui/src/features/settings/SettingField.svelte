<!-- One setting: its control, help, default and reset. A refused value stays in the box, with the reason. -->
<script lang="ts">
  import RefreshCw from '@lucide/svelte/icons/refresh-cw';
  import { untrack } from 'svelte';

  import { asFailure, call } from '../../bridge';
  import { app } from '../../bridge/app.svelte';
  import type { Failure, Field, Value } from '../../bridge/types';
  import AdaptersControl from './AdaptersControl.svelte';
  import ChoiceControl from './ChoiceControl.svelte';
  import DevicesControl from './DevicesControl.svelte';
  import DrafterOffers from './DrafterOffers.svelte';
  import FileControl from './FileControl.svelte';
  import LineControl from './LineControl.svelte';
  import ListControl from './ListControl.svelte';
  import NumberControl from './NumberControl.svelte';
  import SpeculationControl from './SpeculationControl.svelte';
  import TextControl from './TextControl.svelte';
  import { describe, type Control } from './values';

  const { field }: { field: Field } = $props();
  const id = $props.id();

  const { spec } = $derived(field);
  const stored = $derived(app.state.settings[spec.key]);
  const recommended = $derived(
    app.state.model?.sampling[spec.key] ?? app.state.model?.ollama?.loading[spec.key],
  );
  // With no value, what the model recommends would come back into a box that was just cleared.
  const emptied = $derived(recommended !== undefined && field.default === '' ? '' : null);
  const storedText = $derived(JSON.stringify(stored ?? null));
  const isUnapplied = $derived(app.state.unapplied.includes(spec.key));
  const unavailable = $derived(app.state.unavailable.filter(({ key }) => key === spec.key));
  // The speculation control gives each reason beside its choice.
  const reasons = $derived(spec.kind.type === 'choices' ? [] : unavailable);

  const ECHO_MS = 500;

  let typed = $state.raw<Value>();
  let refusal = $state.raw<Failure>();
  let edits = 0;

  function edit(value: Value | undefined) {
    typed = value;
    edits++;
  }

  async function commit(value: Value | null) {
    edit(value ?? undefined);
    const thisEdit = edits;
    const failure = await call('set_setting', { key: spec.key, value }).then(() => undefined, asFailure);
    if (thisEdit !== edits) return;
    refusal = failure;
    if (failure) return;
    // The new state can arrive after this answer, and a slider that jumped back meanwhile would lose a step.
    if (typeof value === 'number' && Number(stored) !== value)
      await new Promise((resolve) => setTimeout(resolve, ECHO_MS));
    if (thisEdit === edits) typed = undefined;
  }

  // A preset or a fix that changes the setting replaces what was refused.
  $effect(() => {
    if (storedText && untrack(() => refusal)) typed = refusal = undefined;
  });

  const control: Control = $derived({
    spec,
    value: typed ?? stored ?? recommended ?? field.default,
    attributes: {
      id,
      disabled: unavailable.some(({ options }) => options.length === 0),
      'aria-describedby': `${id}-notes`,
      'aria-invalid': refusal !== undefined,
    },
    edit,
    commit: (value: Value | null) => void commit(value ?? emptied),
  });
</script>

<div class="field" data-key={spec.key}>
  <div class="name">
    <label for={id}>{spec.label}</label>
    {#if spec.needs_reload}
      {const label = $derived(isUnapplied ? 'Waits for Apply' : 'Takes effect with Apply')}
      <span class={['reload', { waiting: isUnapplied }]} role="img" aria-label={label} title={label}>
        <RefreshCw />
      </span>
    {/if}
  </div>
  {#if spec.kind.type === 'flag'}
    <input
      type="checkbox"
      role="switch"
      checked={control.value === true}
      onchange={(event) => commit(event.currentTarget.checked)}
      {...control.attributes}
    />
  {:else if spec.kind.type === 'choice'}
    <ChoiceControl {...control} disabledOptions={unavailable.flatMap(({ options }) => options)} />
  {:else if spec.kind.type === 'choices'}
    <SpeculationControl {...control} {unavailable} />
  {:else if spec.kind.type === 'file'}
    <FileControl {...control} extensions={spec.kind.extensions} />
    {#if spec.key === 'spec-draft-model'}<DrafterOffers />{/if}
  {:else if spec.kind.type === 'files'}
    <AdaptersControl {...control} isScaled={spec.kind.is_scaled} />
  {:else if spec.kind.type === 'devices'}
    <DevicesControl {...control} />
  {:else if spec.kind.type === 'line'}
    <LineControl {...control} example={spec.kind.example} />
  {:else if spec.kind.type === 'list'}
    <ListControl {...control} />
  {:else if spec.kind.type === 'text' || spec.kind.type === 'json-object'}
    <TextControl {...control} />
  {:else}
    <NumberControl {...control} />
  {/if}
  <div class="notes" id="{id}-notes">
    {#if refusal}
      <p class="error-text" role="alert" data-testid="field-error">
        {refusal.message}
        {#each refusal.fixes as { label, set }, index (index)}
          {#if spec.key in set}<button onclick={() => commit(set[spec.key] ?? null)}>{label}</button>{/if}
        {/each}
      </p>
    {/if}
    {#each reasons as { options, reason }, index (index)}
      <p class="unavailable" data-testid="field-unavailable">
        {#if options.length > 0}Unavailable: {options.join(', ')}.{/if}
        {reason}
      </p>
    {/each}
    <p>{spec.help}{spec.belongs_to_model ? ' Each model has its own.' : ''}</p>
    <p class="source row">
      <span class="grow truncate selectable">
        <code>--{spec.key}</code> · {recommended === undefined ? 'default' : 'the model recommends'}
        {describe(recommended ?? field.default)}
      </span>
      {#if stored !== undefined || refusal}
        <button aria-label="Reset {spec.label}" onclick={() => commit(null)}>Reset</button>
      {/if}
    </p>
  </div>
</div>

<style>
  .field {
    display: flex;
    flex-wrap: wrap;
    align-items: center;
    gap: var(--space-1) var(--space-2);
    padding-bottom: var(--space-1);
  }

  .name {
    flex: 1;
    font-weight: 500;
  }

  .reload {
    color: var(--muted);
  }

  .reload :global(svg) {
    width: 11px;
    height: 11px;
    margin-left: 2px;
    vertical-align: -1px;
  }

  .waiting,
  .unavailable {
    color: var(--warn);
  }

  .notes {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: 2px;
    width: 100%;
    color: var(--muted);
    font-size: var(--text-sm);
    line-height: var(--space-4);
  }

  .source {
    font-size: var(--text-xs);
  }

  button {
    color: var(--accent);
    font-weight: 500;
  }

  button:hover {
    text-decoration: underline;
  }
</style>
