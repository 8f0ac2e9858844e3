// The ways to add a file to the message being written.

import { pickFile } from '../../../bridge';
import { app } from '../../../bridge/app.svelte';
import { bytes, fileName } from '../../../components/format';
import { attempt, showError, toasts } from '../../../components/toasts.svelte';
import { transfer } from '../../transfer/transfer.svelte';

const MAY_BE_SETTINGS = /(?:\.(?:sh|bat|cmd|ps1|ini|toml|ya?ml|json|kcpps|service)|Modelfile)$/i;

export async function attachPicked(): Promise<void> {
  const path = await pickFile('Attach a file', []).catch(showError);
  if (path) await attempt('attach_file', { path });
}

export async function attachDropped(path: string): Promise<void> {
  if (!(await attempt('attach_file', { path })) || !MAY_BE_SETTINGS.test(path)) return;
  const action = { label: 'Import its settings', run: () => (transfer.importing = { file: path }) };
  toasts.show({ text: `Attached ${fileName(path)}`, action });
}

export async function attachPasted({ clipboardData: pasted }: ClipboardEvent): Promise<void> {
  // An office program offers a picture of its text as well.
  if (pasted?.types.includes('text/plain')) return;
  const files: Blob[] = [...(pasted?.files ?? [])];
  for (const file of files.length > 0 ? files : await imagesOnClipboard()) {
    const name = file instanceof File ? file.name : 'Pasted image';
    // Checked here too, so that a huge file is not read first.
    const limit = app.constants.max_attachment_bytes;
    if (file.size > limit) showError(`${name} is larger than the limit of ${bytes(limit)}.`);
    else await attempt('attach_pasted', { name, data: await base64Of(file) });
  }
}

/** WebKitGTK leaves images out of a paste event. */
async function imagesOnClipboard(): Promise<Blob[]> {
  const items = await navigator.clipboard.read().catch(() => []);
  return Promise.all(
    items.filter(({ types }) => types.includes('image/png')).map((item) => item.getType('image/png')),
  );
}

function base64Of(file: Blob): Promise<string> {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onloadend = () =>
      resolve(typeof reader.result === 'string' ? (reader.result.split(';base64,')[1] ?? '') : '');
    reader.readAsDataURL(file);
  });
}
