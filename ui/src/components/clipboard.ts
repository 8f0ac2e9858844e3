// Copying text, with a moment's confirmation.

import { showError } from './toasts.svelte';

const CONFIRMED_MS = 1500;

export async function copy(text: string, showCopied: (isCopied: boolean) => void): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    showCopied(true);
    setTimeout(() => showCopied(false), CONFIRMED_MS);
  } catch (error) {
    showError(error);
  }
}
