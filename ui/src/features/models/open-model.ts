// Asking for a model's file, and loading it.

import { call, pickFile } from '../../bridge';
import { showError } from '../../components/toasts.svelte';

export async function browseForModel(): Promise<void> {
  try {
    const path = await pickFile('Open a GGUF file', ['gguf']);
    if (path !== null) await call('open_model', { path });
  } catch (error) {
    showError(error);
  }
}
