// The data of every release opens whole, and that of a later one is left alone.

import assert from 'node:assert/strict';
import { cpSync, existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, scratchFolder } from '../../scripts/lib/programs.js';
import { root } from '../../scripts/lib/shell.js';
import { askToClose } from './close-button.js';
import { open } from './harness.js';
import { processInfo, until } from './processes.js';
import { makeData, readData } from './sample-data.js';
import {
  answerFileDialog,
  ask,
  byId,
  chooseSetting,
  lastReply,
  savePreset,
  skipCheck,
  waitUntilReady,
} from './steps.js';

const SAMPLES = path.join(root, 'scripts/compatibility');
const readJson = (...parts) => JSON.parse(readFileSync(path.join(...parts), 'utf8'));
const { version } = readJson(root, 'package.json');

function copyOf(release, home = scratchFolder()) {
  cpSync(path.join(SAMPLES, release, 'data'), home, { recursive: true });
  return home;
}

/** `now` without the fields that were added since `then`. */
function asKnownTo(then, now) {
  if (typeof then !== 'object' || typeof now !== 'object' || !then || !now) return now;
  if (Array.isArray(now)) return now.map((item, index) => asKnownTo(then[index], item));
  return Object.fromEntries(Object.keys(then).map((key) => [key, asKnownTo(then[key], now[key])]));
}

test('this version has its sample', async (t) => {
  const sample = path.join(SAMPLES, version);
  if (process.env.WRITE_SNAPSHOTS && !existsSync(path.join(sample, 'data'))) await makeData(t, sample);
  assert.ok(existsSync(path.join(sample, 'data')), 'Run this file with WRITE_SNAPSHOTS=1.');
});

for (const release of readdirSync(SAMPLES).filter((name) => /^\d/.test(name))) {
  test(`the data folder of ${release} opens whole`, async (t) => {
    const { window } = await open(t, { home: copyOf(release) });
    await window.waitFor(byId('version'), '1/2');
    await window.waitFor(byId('version'), '1/3');
    const expected = readJson(SAMPLES, release, 'data.json');
    assert.deepEqual(asKnownTo(expected, await readData(window)), expected);
  });
}

test("on 0.1.0's data, a model, a reply and a new preset are all there after a restart", async (t) => {
  const [home, model] = [copyOf('0.1.0'), fixture('smol-135m')];
  const { window } = await open(t, { home });
  await window.waitFor(byId('preset-name'), 'Код');
  // The driver's clicks miss in a window that is zoomed.
  window.xdotool('windowfocus', '--sync', await window.findOnScreen(), 'key', 'ctrl+0');
  await until('the zoom to be reset', () => readJson(home, 'preferences.json').zoom_percent === 100);
  await window.click(byId('model-menu'));
  await window.click('.menu-item', 'Open a GGUF file');
  await answerFileDialog(window, model);
  await waitUntilReady(window);
  await window.waitFor(byId('preset-name'), 'None');
  await skipCheck(window);

  await window.click('button', 'New chat');
  await chooseSetting(window, 'temp', 0);
  const reply = await ask(window, 'What is the capital of France?');
  assert.match(reply, /Paris/);
  await savePreset(window, 'Upgraded');
  const pid = window.pidOf('plimsoll-desktop');
  await askToClose(window.env.DISPLAY, Number(await window.findOnScreen()));
  await until('the app to exit', () => !processInfo(pid));

  const { window: again } = await open(t, { home });
  await waitUntilReady(again);
  await again.waitFor(byId('preset-name'), 'Upgraded');
  assert.deepEqual(await again.texts(byId('preset-modified')), []);
  assert.equal(await lastReply(again), reply);

  const [then, now] = [readJson(SAMPLES, '0.1.0/data.json'), await readData(again)];
  assert.deepEqual(now.form.settings, { model, temp: 0 });
  assert.deepEqual(now.form.recent_models, [model, ...then.form.recent_models]);
  const kept = {
    presets: now.presets.filter(({ name }) => name !== 'Upgraded'),
    chats: now.chats.filter(({ title }) => !title.includes('France')),
    tools: now.tools,
    api: now.api,
  };
  const expected = { presets: then.presets, chats: then.chats, tools: then.tools, api: then.api };
  assert.deepEqual(asKnownTo(expected, kept), expected);
});

test('beside the data of a later version, the backup from before its upgrade is offered', async (t) => {
  const home = copyOf(version);
  copyOf(version, path.join(home, 'backups/before-upgrade/20270304T120000Z-format-2'));
  writeFileSync(path.join(home, 'preferences.json'), '{"format": 99}');
  const files = () =>
    readdirSync(path.join(SAMPLES, version, 'data'))
      .filter((name) => name !== 'presets')
      .map((name) => readFileSync(path.join(home, name)));
  const before = files();

  async function acceptOffer(window) {
    window.xdotool('windowfocus', '--sync', await window.findOnScreen('newer Plimsoll'));
    await until(
      'the offer to close',
      () => {
        if (!window.onScreen('newer Plimsoll')) return true;
        window.xdotool('key', 'Return');
      },
      { every: 1000 },
    );
  }
  const { window } = await open(t, { home, env: { TZ: 'UTC' }, whileStarting: acceptOffer });
  await window.findOnScreen('backup of 2027-03-04');
  await window.waitFor(byId('preset-name'), 'Код');
  // The driver's clicks miss in a window that is zoomed.
  await window.run('document.querySelector(`[aria-label="Delete chat"]`).click()');
  await window.waitFor(byId('toast'), 'Deleted');
  assert.deepEqual(files(), before);
});
