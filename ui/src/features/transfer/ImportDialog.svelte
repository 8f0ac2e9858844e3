<!-- Reads a command or a settings file, shows what became of each part and the plan, and saves it. -->
<script lang="ts">
  import { onMount } from 'svelte';

  import { asFailure, call, pickFile } from '../../bridge';
  import type { Import, Imported } from '../../bridge/types';
  import Dialog from '../../components/Dialog.svelte';
  import { counted, fileName } from '../../components/format';
  import Select from '../../components/Select.svelte';
  import { attempt, showError, toasts } from '../../components/toasts.svelte';
  import { layout } from '../../shell/layout.svelte';
  import { takenName } from '../presets/presets.svelte';
  import ImportedPreset from './ImportedPreset.svelte';
  import { transfer } from './transfer.svelte';

  const TYPING_PAUSE_MS = 250;

  let { file }: { file?: string } = $props();
  let text = $state('');
  let result = $state<Import>();
  let error = $state<string>();
  let place = $state(0);
  let readings = 0;
  /** It outlasts further changes of the text. */
  let typedName: string | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;

  const presets = $derived(result?.presets ?? []);
  const shown = $derived(presets[place]);
  const isTaken = ({ name }: Imported) => takenName(name) !== undefined;
  const taken = $derived(presets.filter(isTaken).map(({ name }) => `“${name}”`));
  const confirm = $derived.by(() => {
    const verb = taken.length > 0 ? 'Replace' : 'Save';
    if (presets.length > 1) return `${verb} ${counted(presets.length, 'preset')}`;
    return shown?.download ? `${verb} and download` : `${verb} and use`;
  });

  async function read() {
    const reading = ++readings;
    let answer: Import | undefined, failure: string | undefined;
    try {
      if (file !== undefined) answer = await call('import_file', { path: file });
      else if (text.trim() !== '') answer = await call('import_text', { text });
    } catch (thrown) {
      failure = asFailure(thrown).message;
    }
    const [only, other] = answer?.presets ?? [];
    if (only && !other && typedName !== undefined) only.name = typedName;
    if (reading === readings) [result, error, place] = [answer, failure, 0];
  }

  function oninput() {
    file = result = undefined;
    readings++;
    clearTimeout(timer);
    timer = setTimeout(read, TYPING_PAUSE_MS);
  }

  async function browse() {
    const path = await pickFile('Import settings', []).catch(showError);
    if (!path) return;
    [file, text] = [path, ''];
    await read();
  }

  async function save() {
    const [only] = presets.length === 1 ? presets : [];
    const isDownloading = Boolean(only?.download);
    const offer = only?.download ? await call('hub_offer', { address: only.download }) : undefined;
    let name = '';
    for (const preset of presets)
      name = await call('save_imported', {
        name: preset.name,
        settings: preset.settings,
        replace: isTaken(preset),
      });
    // Only now, so that nothing is downloaded for a preset that was refused.
    const order = offer?.variants[offer.chosen]?.order;
    if (only && order) {
      const model = await call('start_download', { order });
      await call('save_imported', { name, settings: { ...only.settings, model }, replace: true });
    }
    if (isDownloading) layout.showModels('library');
    if (!only || isDownloading)
      toasts.show({
        text: `Saved ${only ? `“${name}”` : counted(presets.length, 'preset')}. See the Preset menu.`,
      });
    else if (await attempt('apply_preset', { name })) layout.show('chat');
  }

  onMount(read);
</script>

<Dialog
  isWide
  title="Import settings"
  {confirm}
  canConfirm={shown !== undefined}
  isDangerous={taken.length > 0}
  onconfirm={save}
  onclose={() => (transfer.importing = undefined)}
>
  <textarea
    class="input"
    rows={shown ? 3 : 8}
    aria-label="A command or a settings file"
    placeholder={file === undefined ? 'llama-server -m model.gguf -c 32768 -fa on' : file}
    spellcheck="false"
    bind:value={text}
    {oninput}></textarea>
  <div class="row">
    <p class="grow facts" role="status">
      {#if result}
        {file === undefined ? 'This' : fileName(file)} was read as {result.format}. Nothing in it is run.
      {:else}
        Paste a llama-server command, script, INI, Compose or llama-swap file, or the settings of LM Studio,
        Ollama, Lemonade, llamafile or KoboldCpp. Nothing in it is run.
      {/if}
    </p>
    <button type="button" class="button" onclick={browse}>Choose a file…</button>
  </div>
  {#if error}<p class="error-text" role="alert">{error}</p>{/if}
  {#if shown}
    <div class="row">
      {#if presets.length > 1}
        <Select width="50%" aria-label="Which preset to show" bind:value={place}>
          {#each presets as { name }, index (index)}<option value={index}>
              {index + 1} of {presets.length}: {name}
            </option>{/each}
        </Select>
      {/if}
      <label class="row name">
        Name <input
          class="input"
          autocomplete="off"
          bind:value={shown.name}
          oninput={({ currentTarget }) => (typedName = currentTarget.value)}
        />
      </label>
    </div>
    {#if taken.length > 0}<p class="error-text" role="status">Saving replaces {taken.join(', ')}.</p>{/if}
    {#key shown}<ImportedPreset preset={shown} isAlone={presets.length === 1} />{/key}
  {/if}
</Dialog>

<style>
  textarea {
    font-family: var(--font-mono);
    font-size: var(--text-sm);
  }

  .name {
    width: 100%;
    white-space: nowrap;
  }
</style>
