import assert from 'node:assert/strict';
import { cpSync, existsSync, readFileSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, plimsoll, scratchFolder } from '../../scripts/lib/programs.js';
import { ENTER } from './driver.js';
import { open } from './harness.js';
import { REPOSITORY, startHub } from './hub.js';
import { until } from './processes.js';
import { ask, byId, command, lastReplyStats, paste, pasteCommand, waitUntilReady } from './steps.js';

const row = (name) => `${byId('library-model')}[data-name="${name}"]`;

test('a pasted command shows its plan, is saved, chats, and stays with its model', async (t) => {
  const user = scratchFolder();
  const models = path.join(user, '.lmstudio/models/maker/tiny-GGUF');
  cpSync(fixture('tiny-llama'), path.join(models, 'first.gguf'));
  cpSync(fixture('tiny-hybrid-mtp'), path.join(models, 'second.gguf'));
  const { window, home } = await open(t, { env: { HOME: user } });
  await window.waitFor(`${row('first')} ${byId('fit')}`, 'Fits in memory');

  await window.click(byId('welcome-import'));
  await window.type(
    'dialog textarea',
    'llama-server -m /old/disk/first.gguf -a Evening -c 768 -n 9 --ignore-eos --port 1 -t 0.7 --wibble',
  );
  await window.waitFor(byId('import-plan'), 'Fits, with');
  await window.waitFor(`dialog ${byId('plan-table')}`, 'RAM');
  for (const [outcome, words] of Object.entries({
    translated: 'found in the library',
    ignored: '--port',
    invalid: '--temp',
    unknown: '--wibble',
  }))
    await window.waitFor(`${byId('import-note')}[data-outcome=${outcome}]`, words);
  await window.click(byId('confirm'), 'Save and use');
  await waitUntilReady(window);
  await ask(window, 'Hello');
  assert.equal((await lastReplyStats(window)).generated_tokens, 9);
  assert.equal(plimsoll(home, ['presets', 'show', 'Evening']).settings['ctx-size'], 768);

  // The first has stayed loaded beside the second.
  for (const [model, button, preset] of [
    ['second', 'Load', 'None'],
    ['first', 'Switch', 'Evening'],
  ]) {
    await window.click('nav button', 'Models');
    await window.click(`${row(model)} button`, button);
    await window.waitFor(byId('preset-name'), preset);
    await window.click('nav button', 'Models');
    await window.waitFor(row(model), 'In use');
    await waitUntilReady(window);
  }
  assert.deepEqual(
    await window.texts('[aria-label^="Delete "]'),
    [],
    "another app's files cannot be deleted",
  );

  await window.click(byId('preset-menu'));
  await window.click('[aria-label="Export Evening"]');
  await window.click('dialog [role=tab]', 'bash');
  await until('the command', async () =>
    /--threads \d+ .*--ctx-size 768/s.test(
      await window.run('return document.querySelector("dialog textarea")?.value'),
    ),
  );
});

test('a gated model is planned from its header, and downloads through a dropped connection and a restart', async (t) => {
  const bytes = readFileSync(fixture('tiny-llama'));
  const hub = await startHub(
    t,
    { 'tiny-Q8_0.gguf': bytes, 'tiny-F32.gguf': readFileSync(fixture('tiny-hybrid-mtp')) },
    'hf_test',
  );
  hub.faults.push('drop', 'stall');
  const env = { HF_ENDPOINT: hub.endpoint, HOME: scratchFolder(), DBUS_SESSION_BUS_ADDRESS: 'disabled:' };
  const { window, home } = await open(t, { env, settings: { 'n-predict': 7, 'ignore-eos': true } });
  await window.click('nav button', 'Models');
  await window.click('[role=tab]', 'Download');
  await window.type('[aria-label="Search Hugging Face"]', `tiny${ENTER}`);
  await window.click(`${byId('hub-hit')} button`);
  await window.type(`${byId('failure')}[data-code=token-needed] input`, `hf_test${ENTER}`);
  const variant = `${byId('variant')}[data-name=tiny-Q8_0]`;
  await window.waitFor(`${byId('variant')}[data-name=tiny-F32]`, 'Fits in memory');
  await window.waitFor(variant, 'Fits in memory');
  const planned = await window.texts(`${variant} ${byId('fit')}`);
  assert.deepEqual(hub.downloadsFrom, []);

  await window.click(`${variant} button`, 'Download');
  const file = path.join(home, 'models', REPOSITORY, 'tiny-Q8_0.gguf');
  const third = Math.floor(bytes.length / 3);
  await until(
    'two thirds',
    () => existsSync(`${file}.part`) && readFileSync(`${file}.part`).length === 2 * third,
  );
  await window.click(`${byId('queued')} button`, 'Pause');
  await window.waitFor(`${byId('queued')}[data-status=paused]`);
  await window.close();
  assert.ok(!readFileSync(path.join(home, 'library.json'), 'utf8').includes('hf_test'));

  const { window: again } = await open(t, { env: { ...env, HF_TOKEN: 'hf_test' }, home });
  await again.click(`${byId('queued')} button`, 'Resume');
  await again.click(`${byId('queued')}[data-status=done] button`, 'Load');
  assert.deepEqual(hub.downloadsFrom, [0, third, 2 * third]);
  assert.ok(readFileSync(file).equals(bytes));
  await waitUntilReady(again);
  await ask(again, 'Hello');
  assert.equal((await lastReplyStats(again)).generated_tokens, 7);

  await again.click(byId('engine-action'), 'Unload');
  await again.click('nav button', 'Models');
  await again.waitFor(row('tiny-Q8_0'), 'Fits in memory');
  assert.deepEqual(await again.texts(`${row('tiny-Q8_0')} ${byId('fit')}`), planned);
  await again.click('[aria-label="Delete tiny-Q8_0"]');
  await again.click(byId('confirm'));
  await again.waitFor(byId('library-count'), '0 models.');
  assert.deepEqual(readdirSync(path.dirname(file)), []);
});

test('two files of one name can be told apart in the window, and the API reaches both', async (t) => {
  const home = scratchFolder();
  cpSync(fixture('tiny-llama'), path.join(home, 'models/new/twin.gguf'));
  cpSync(fixture('tiny-swa'), path.join(home, 'models/old/twin.gguf'));
  const { window } = await open(t, { home, env: { HOME: scratchFolder() } });
  await window.click('nav button', 'Models');
  await window.click(`${row('old/twin')} [aria-expanded=false]`);
  await window.waitFor(byId('model-details'), 'models/old/twin.gguf');
  await window.click('[aria-label="Load old/twin"]');
  await waitUntilReady(window);
  await window.waitFor(byId('model-menu'), 'old/twin');

  await command(window, 'set_api', { settings: { is_on: true, port: 0 } });
  await window.click('nav [aria-label=API]');
  const url = await until('the API', () => window.attribute('#api-on', 'data-url'));
  const texts = new Set();
  for (const model of ['twin', 'old/twin']) {
    const body = JSON.stringify({ model, prompt: 'Hello', max_tokens: 12, temperature: 0 });
    const answer = await (await fetch(`${url}/v1/completions`, { method: 'POST', body })).json();
    assert.equal(answer.model, model);
    texts.add(answer.choices[0].text);
  }
  assert.equal(texts.size, 2);
});

test('an import keeps a typed name, marks a missing file, and downloads nothing under a refused name', async (t) => {
  const hub = await startHub(t, { 'tiny-Q8_0.gguf': readFileSync(fixture('tiny-llama')) });
  const { window } = await open(t, { env: { HF_ENDPOINT: hub.endpoint, HOME: scratchFolder() } });
  await pasteCommand(window, 'llama-server -m /gone/lost.gguf');
  assert.match((await window.texts(byId('import-note'))).join('|'), /^Not found[^|]*$/);

  const name = 'n'.repeat(61);
  await window.type('dialog label input', name);
  await window.type('dialog textarea', 'llama-server');
  await paste(window, 'dialog textarea', ` -hf ${REPOSITORY}`);
  await window.click(byId('confirm'), 'Save and download');
  await window.waitFor('dialog [role=alert]', 'this has 61');
  assert.deepEqual(await window.texts(byId('queued')), []);

  await window.type('dialog label input', 'Mine');
  await window.click(byId('confirm'), 'Save and download');
  await window.waitFor(`${byId('queued')}[data-status=done]`);
});

test('a model whose last load never finished is not loaded at the next start, and the window says why', async (t) => {
  const home = scratchFolder();
  const { window } = await open(t, { home, args: [fixture('smol-360m')] });
  await waitUntilReady(window);
  process.kill(window.pidOf('plimsoll-desktop'), 'SIGKILL');
  await window.close();
  const { window: again } = await open(t, { home });
  await again.waitFor(byId('held-back'), 'smollm2-360m-instruct-q8_0 was not loaded this time');
  await again.click(byId('engine-action'), 'Load');
  await waitUntilReady(again);
  assert.deepEqual(await again.texts(byId('held-back')), []);
});
