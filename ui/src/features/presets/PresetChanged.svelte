<!-- Asks whose version wins when a preset's file has changed since the form took it. -->
<script lang="ts">
  import { call } from '../../bridge';
  import Dialog from '../../components/Dialog.svelte';
  import { attempt, toasts } from '../../components/toasts.svelte';
  import { asking } from './presets.svelte';

  const { name }: { name: string } = $props();
  const onclose = () => (asking.changedOnDisk = undefined);

  async function overwrite() {
    const text = `Saved “${name}”`;
    await call('save_preset', { name, replace: true, overwrite_changes: true });
    toasts.show({ text });
  }

  function saveAsAnother() {
    onclose();
    asking.question = { kind: 'save-as' };
  }

  function loadTheFile() {
    void attempt('apply_preset', { name });
    onclose();
  }
</script>

<Dialog isDangerous title="“{name}” has changed on disk" confirm="Overwrite" onconfirm={overwrite} {onclose}>
  <p class="muted">
    Its file was changed by an editor, another window or the command line. Overwriting loses those changes.
    Loading the file’s version replaces the ones you made here, which you can undo.
  </p>
  <button type="button" class="button" data-testid="save-as-another" onclick={saveAsAnother}>
    Save under another name…
  </button>
  <button type="button" class="button" data-testid="load-from-disk" onclick={loadTheFile}>
    Load the file’s version
  </button>
</Dialog>
