import assert from 'node:assert/strict';
import { existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, plimsoll, scratchFolder, setFlags } from '../../scripts/lib/programs.js';
import { ENTER } from './driver.js';
import { open } from './harness.js';
import { until } from './processes.js';
import { ask, byId, chooseSetting, dialogToClose, waitUntilChecked, waitUntilReady } from './steps.js';

const STORAGE_FAILURE = `${byId('failure')}[data-code=storage-failed]`;

test('a database of NUL bytes is set aside, and the chat comes back from its backup', async (t) => {
  const { window, home } = await open(t, { args: [fixture('tiny-llama')] });
  await waitUntilReady(window);
  await chooseSetting(window, 'n-predict', 5);
  await ask(window, 'Remember me');
  const backups = path.join(home, 'backups');
  await until(
    'a backup',
    () => existsSync(backups) && readdirSync(backups).some((name) => name.endsWith('.sqlite')),
  );
  // A model comes back at the next start only once its check has ended.
  await waitUntilChecked(window);
  await window.close();
  const damaged = Buffer.alloc(16_384);
  writeFileSync(path.join(home, 'chats.sqlite'), damaged);
  rmSync(path.join(home, 'chats.sqlite-wal'), { force: true });

  const { window: again } = await open(t, { home });
  await again.waitFor(STORAGE_FAILURE, 'recovered 1 chat from the backup');
  const folder = path.join(home, 'damaged', readdirSync(path.join(home, 'damaged'))[0]);
  await again.waitFor(STORAGE_FAILURE, folder);
  assert.deepEqual(readFileSync(path.join(folder, 'chats.sqlite')), damaged);
  await again.waitFor('[data-role=user]', 'Remember me');
  await waitUntilReady(again);
  await ask(again, 'And now?');
  await again.waitFor('[data-role=user]', 'And now?');
});

test('a preset that changed on disk is saved over only when the user says so', async (t) => {
  const home = scratchFolder();
  const model = fixture('tiny-llama');
  const saveElsewhere = (topK) =>
    plimsoll(home, ['presets', 'save', 'Mine', '--force', '--model', model, ...setFlags({ 'top-k': topK })]);
  const stored = (name) => plimsoll(home, ['presets', 'show', name]).settings['top-k'];
  async function saveIntoConflict(window, topK) {
    await chooseSetting(window, 'top-k', topK);
    await window.click(byId('save-preset'));
    await window.waitFor('dialog', 'has changed on disk');
  }

  saveElsewhere(11);
  const { window: first } = await open(t, { home });
  await first.click(byId('preset-menu'));
  await first.click(`${byId('preset')} button`, 'Mine');
  await waitUntilReady(first);
  await first.close();

  // The next start reads the changed file, but the form still holds the old one.
  saveElsewhere(12);
  const { window } = await open(t, { home, args: [model] });
  await waitUntilReady(window);
  await saveIntoConflict(window, 21);
  assert.equal(stored('Mine'), 12);
  await window.click(byId('confirm'), 'Overwrite');
  await dialogToClose(window);
  assert.equal(stored('Mine'), 21);

  saveElsewhere(13);
  await saveIntoConflict(window, 22);
  await window.click(byId('load-from-disk'));
  await until('the file’s settings', async () => (await window.texts(byId('preset-modified'))).length === 0);
  assert.equal(stored('Mine'), 13);
  await chooseSetting(window, 'top-k', 23);
  await window.click(byId('save-preset'));
  await until('a save that asks nothing', () => stored('Mine') === 23);

  saveElsewhere(14);
  await saveIntoConflict(window, 24);
  await window.click(byId('save-as-another'));
  await window.type('[aria-label="Preset name"]', `Other${ENTER}`);
  await window.waitFor(byId('preset-name'), 'Other');
  assert.deepEqual([stored('Mine'), stored('Other')], [14, 24]);
});
