// What happens to the settings when the model or the preset changes.

import assert from 'node:assert/strict';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { hubSnapshot, ollamaModel } from '../../scripts/lib/other-apps.js';
import { fixture, plimsoll, scratchFolder, setFlags } from '../../scripts/lib/programs.js';
import { Backstage } from './backstage.js';
import { open } from './harness.js';
import { until } from './processes.js';
import { ask, byId, chooseSetting, confirmDialog, lastReplyStats, waitUntilReady } from './steps.js';

const USUAL = { 'ctx-size': 512, 'n-predict': 4 };
const stored = (home) => JSON.parse(readFileSync(path.join(home, 'preferences.json'), 'utf8'));
const savePreset = (home, name, settings) => plimsoll(home, ['presets', 'save', name, ...setFlags(settings)]);

/** Gives a function that runs a command, if it is given one, and answers the state after it. */
async function backstage(window) {
  const stage = new Backstage(window);
  await stage.catchUp();
  await stage.waitFor(
    'library',
    'the scan',
    ({ is_scanning, models_folder }) => !is_scanning && models_folder,
  );
  return async (name, args) => {
    if (name) await stage.call(name, args);
    await stage.catchUp();
    return (await stage.latest('state')).data;
  };
}

test("a model's own settings stay behind by every way to another model, and come back", async (t) => {
  const [first, second, user] = [fixture('tiny-llama'), fixture('tiny-swa'), scratchFolder()];
  const template = path.join(user, 'own.jinja');
  writeFileSync(template, '{% for m in messages %}{{ m.content }}\n{% endfor %}');
  const own = {
    model: first,
    'chat-template-file': template,
    'chat-template-kwargs': '{"a": 1}',
    'rope-freq-scale': 0.5,
    'spec-draft-model': fixture('tiny-llama-draft'),
    ...USUAL,
  };
  const { window, home } = await open(t, { settings: own, env: { HOME: user } });
  const run = await backstage(window);
  for (const [name, args] of [
    ['open_model', (model) => ({ path: model })],
    ['set_setting', (model) => ({ key: 'model', value: model })],
    ['apply_fix', (model) => ({ set: { model }, retry: null })],
  ]) {
    const away = await run(name, args(second));
    assert.deepEqual([away.settings, away.replaced], [{ model: second, ...USUAL }, []], name);
    assert.deepEqual((await run(name, args(first))).settings, own, name);
  }
  await until('the first model', async () => {
    const { engine, preparing } = await run();
    return !preparing && engine.status === 'ready' && engine.model.path === first;
  });
  await run('set_setting', { key: 'model', value: second });
  assert.deepEqual((await run('revert_settings')).settings, own);

  savePreset(home, 'Any', { ...USUAL, temp: 0.5 });
  const any = await run('apply_preset', { name: 'Any' });
  assert.deepEqual([any.settings, any.preset_modified], [{ ...own, temp: 0.5 }, false]);

  await run('open_model', { path: second });
  await until('the choice to be saved', () => stored(home).settings.model === second);
  await window.close();
  const again = await backstage((await open(t, { home, env: { HOME: user } })).window);
  assert.deepEqual((await again('open_model', { path: first })).settings, { ...own, temp: 0.5 });
});

test('every switch that replaces unsaved settings can be undone', async (t) => {
  const [first, second, home] = [fixture('tiny-llama'), fixture('tiny-swa'), scratchFolder()];
  savePreset(home, 'Second', { model: second, ...USUAL });
  const mine = { model: first, ...USUAL, 'top-k': 7 };
  const { window } = await open(t, { home, settings: mine, env: { HOME: scratchFolder() } });

  await window.click(byId('preset-menu'));
  await window.click(byId('import'));
  await window.type('dialog textarea', `llama-server -m ${first} -c 512 -n 4 -a Imported`);
  await confirmDialog(window);
  await window.waitFor(byId('preset-name'), 'Imported');
  await window.waitFor(byId('replaced'), 'Your unsaved change to Top K was replaced.');
  await window.click(`${byId('replaced')} button`, 'Undo');
  await window.waitFor(byId('preset-name'), 'None');

  const run = await backstage(window);
  const form = ({ settings, preset, replaced }) => ({ settings, preset, replaced });
  const restored = { settings: mine, preset: null, replaced: [] };
  assert.deepEqual(form(await run()), restored);
  for (const [name, args] of [
    ['open_model', { path: second }],
    ['apply_preset', { name: 'Second' }],
    ['apply_preset', { name: null }],
  ]) {
    assert.ok((await run(name, args)).replaced.includes('top-k'), name);
    assert.deepEqual(form(await run('restore_replaced')), restored, name);
  }

  // Neither a second switch nor an undo loses anything in its turn.
  await run('apply_preset', { name: 'Second' });
  await run('apply_preset', { name: 'Imported' });
  await run('set_setting', { key: 'seed', value: 9 });
  assert.deepEqual(form(await run('restore_replaced')), { ...restored, replaced: ['seed'] });
  const redone = await run('restore_replaced');
  assert.deepEqual([redone.preset, redone.settings.seed], ['Imported', 9]);
});

test('a preset, the form and the recent list follow a model to its next snapshot', async (t) => {
  const [user, home] = [scratchFolder(), scratchFolder()];
  const [old, other] = [hubSnapshot(user, 'old'), fixture('tiny-swa')];
  const settings = { model: old, ...USUAL, 'top-k': 7 };
  savePreset(home, 'Cached', settings);
  const preferences = {
    settings,
    preset: 'Cached',
    recent_models: [old],
    model_presets: { [old]: 'Cached' },
  };
  writeFileSync(path.join(home, 'preferences.json'), JSON.stringify({ format: 1, ...preferences }));
  const next = hubSnapshot(user, 'next');
  rmSync(path.dirname(old), { recursive: true });

  const run = await backstage((await open(t, { home, env: { HOME: user } })).window);
  const form = ({ settings, preset, preset_modified }) => [settings, preset, preset_modified];
  const start = await run();
  assert.deepEqual(
    [form(start), start.recent_models],
    [[{ ...settings, model: next }, 'Cached', false], [next]],
  );
  assert.equal((await run('open_model', { path: other })).preset, null);
  const latest = hubSnapshot(user, 'latest');
  assert.deepEqual(form(await run('open_model', { path: latest })), [
    { ...settings, model: latest },
    'Cached',
    false,
  ]);
});

test('an Ollama model loads with its parameters, and its adapter is named', async (t) => {
  const user = scratchFolder();
  ollamaModel(user, 'base');
  const params = JSON.stringify({ num_ctx: 768, num_predict: 3, temperature: 0 });
  ollamaModel(user, 'pilot', { system: 'Be a pilot.', params, adapter: 'GGUF' });
  const { window } = await open(t, { env: { HOME: user } });
  const row = `${byId('library-model')}[data-name="pilot:latest"]`;
  await window.waitFor(row, 'LoRA adapter');
  await window.click(`${row} button`, 'Load');
  await waitUntilReady(window);
  await window.waitFor(byId('warning'), 'pilot:latest runs without the LoRA adapter');
  await window.waitFor(byId('context-use'), '/ 768');
  await ask(window, 'Hello');
  assert.equal((await lastReplyStats(window)).generated_tokens, 3);

  await chooseSetting(window, 'n-predict', 5);
  await until('the system prompt', async () =>
    (await window.texts('[data-key=system-prompt] textarea')).includes('Be a pilot.'),
  );
  await ask(window, 'Again');
  assert.equal((await lastReplyStats(window)).generated_tokens, 5);
});
