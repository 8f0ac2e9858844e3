<!-- Asks for a preset's name, whether to delete one, or what to do about a file that has changed. -->
<script lang="ts">
  import { call } from '../../bridge';
  import Dialog from '../../components/Dialog.svelte';
  import PresetChanged from './PresetChanged.svelte';
  import { asking, saveOrAsk } from './presets.svelte';
  import SaveAs from './SaveAs.svelte';

  const { question } = $derived(asking);
  let name = $derived(question?.kind === 'rename' ? question.name : '');
  const onclose = () => (asking.question = undefined);
</script>

{#if question?.kind === 'save-as'}
  <SaveAs title="Save as a preset" onsave={saveOrAsk} {onclose}>
    <p class="muted">A preset keeps the model and every setting that you changed.</p>
  </SaveAs>
{:else if question?.kind === 'rename'}
  <Dialog
    title="Rename “{question.name}”"
    confirm="Rename"
    onconfirm={() => call('rename_preset', { name: question.name, new_name: name.trim() })}
    {onclose}
  >
    <input class="input" aria-label="Preset name" autocomplete="off" bind:value={name} />
  </Dialog>
{:else if question}
  <Dialog
    isDangerous
    title="Delete “{question.name}”?"
    confirm="Delete"
    onconfirm={() => call('delete_preset', { name: question.name })}
    {onclose}
  >
    <p class="muted">Its file is removed for good. The settings in use stay as they are.</p>
  </Dialog>
{/if}

{#if asking.changedOnDisk !== undefined}<PresetChanged name={asking.changedOnDisk} />{/if}
