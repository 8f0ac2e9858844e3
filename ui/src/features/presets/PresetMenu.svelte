<!-- The header's preset: apply, save, rename, duplicate and delete. -->
<script lang="ts">
  import Check from '@lucide/svelte/icons/check';
  import Copy from '@lucide/svelte/icons/copy';
  import FileDown from '@lucide/svelte/icons/file-down';
  import FileUp from '@lucide/svelte/icons/file-up';
  import Pencil from '@lucide/svelte/icons/pencil';
  import Plus from '@lucide/svelte/icons/plus';
  import RotateCcw from '@lucide/svelte/icons/rotate-ccw';
  import Save from '@lucide/svelte/icons/save';
  import Trash from '@lucide/svelte/icons/trash';
  import TriangleAlert from '@lucide/svelte/icons/triangle-alert';

  import { app } from '../../bridge/app.svelte';
  import Dropdown from '../../components/Dropdown.svelte';
  import IconButton from '../../components/IconButton.svelte';
  import { attempt } from '../../components/toasts.svelte';
  import { transfer } from '../transfer/transfer.svelte';
  import PresetProblems from './PresetProblems.svelte';
  import { asking, savePreset, type Question } from './presets.svelte';

  const { preset: current, preset_modified: isModified } = $derived(app.state);
  const hasProblems = $derived(
    app.presets.some(({ name, problems }) => name === current && problems.length > 0),
  );
</script>

<Dropdown label="Preset" testid="preset-menu" onopen={() => attempt('refresh_presets', {})}>
  {#snippet face()}
    <span class={['muted', { spare: current !== null }]}>Preset</span>
    <span class="truncate" title={current} data-testid="preset-name">{current ?? 'None'}</span>
    {#if isModified}<span
        class="badge modified"
        title="The settings differ from the preset"
        data-testid="preset-modified"
      >
        modified
      </span>{/if}
    {#if hasProblems}<TriangleAlert color="var(--warn)" aria-label="Its file has problems" />{/if}
  {/snippet}
  {#snippet children(close: () => void)}
    {const closing = (action: () => unknown) => () => {
      close();
      action();
    }}
    {const ask = (question: Question) => closing(() => (asking.question = question))}
    {#each app.presets as { name, problems } (name)}
      <div class="preset" data-testid="preset" data-name={name}>
        <button
          class="menu-item"
          title={name}
          aria-current={name === current}
          onclick={closing(() => attempt('apply_preset', { name }))}
        >
          <Check color={name === current ? 'var(--accent)' : 'transparent'} />
          <span class="truncate">{name}</span>
        </button>
        <IconButton small icon={Pencil} label="Rename {name}" onclick={ask({ kind: 'rename', name })} />
        <IconButton
          small
          icon={Copy}
          label="Duplicate {name}"
          onclick={() => attempt('duplicate_preset', { name })}
        />
        <IconButton
          small
          icon={FileUp}
          label="Export {name}"
          onclick={closing(() => (transfer.exporting = { name }))}
        />
        <IconButton small icon={Trash} label="Delete {name}" onclick={ask({ kind: 'delete', name })} />
      </div>
      <PresetProblems {problems} />
    {:else}
      <p class="muted">No presets yet. Save your settings as one to come back to them in a click.</p>
    {/each}
    <hr />
    {#if current !== null}
      <button class="menu-item" disabled={!isModified} onclick={closing(savePreset)}>
        <Save class="muted" /> <span class="truncate">Save changes to “{current}”</span>
      </button>
    {/if}
    <button class="menu-item" data-testid="save-preset-as" onclick={ask({ kind: 'save-as' })}>
      <Plus class="muted" /> Save as a new preset…
    </button>
    <button class="menu-item" data-testid="import" onclick={closing(() => (transfer.importing = {}))}>
      <FileDown class="muted" /> Import a command or a file…
    </button>
    <button
      class="menu-item"
      data-testid="export"
      onclick={closing(() => (transfer.exporting = { name: null }))}
    >
      <FileUp class="muted" /> Export the settings in use…
    </button>
    <button class="menu-item" onclick={closing(() => attempt('apply_preset', { name: null }))}>
      <RotateCcw class="muted" /> Go back to the default settings
    </button>
  {/snippet}
</Dropdown>

<style>
  .preset {
    display: flex;
    align-items: center;
    gap: 2px;
  }

  .modified {
    background: var(--warn-soft);
    color: var(--warn);
  }

  p {
    padding: var(--space-2);
  }

  @media (width < 1000px) {
    .spare {
      display: none;
    }

    .modified {
      width: var(--space-2);
      height: var(--space-2);
      padding: 0;
      background: var(--warn);
      border-radius: 50%;
      font-size: 0;
    }
  }
</style>
