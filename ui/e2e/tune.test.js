import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture } from '../../scripts/lib/programs.js';
import { ENTER } from './driver.js';
import { open } from './harness.js';
import { until } from './processes.js';
import { apply, ask, byId, bytesOf, chooseSetting, lastReplyStats, waitUntilReady } from './steps.js';

const candidate = (number) => `${byId('candidate')}[data-number="${number}"]`;

async function openTiny(t) {
  const opened = await open(t, { args: [fixture('tiny-llama')] });
  await waitUntilReady(opened.window);
  await chooseSetting(opened.window, 'threads', 1);
  await chooseSetting(opened.window, 'ctx-size', 1024);
  await chooseSetting(opened.window, 'n-predict', 12);
  await apply(opened.window);
  return opened;
}

test('run Tune, save the winner and chat with it', async (t) => {
  const { window, home } = await openTiny(t);
  const wholeCache = await bytesOf(window, 'part-cache');
  await window.click('nav [aria-label=Tune]');
  await window.click('[data-workload=long-prompt]');
  await window.click(byId('start-tune'));
  await window.waitFor(byId('tune-progress'), 'comes back when Tune ends');
  // How long a race takes to settle is up to the machine's noise, so it is ended once every aspect has run.
  await window.waitFor(byId('quality'), 'KL 0.');
  await window.click(byId('cancel-tune'));
  await window.waitFor(byId('tune-summary'));
  await window.waitFor('[data-chart=tune] svg circle');
  await waitUntilReady(window);

  const best = await window.attribute(byId('tune-summary'), 'data-best');
  assert.equal(await window.attribute(candidate(best), 'data-status'), 'measured');
  assert.deepEqual(await window.texts(`${candidate(best)} ${byId('quality')}`), []);
  await window.click(byId('save-winner'));
  await window.type('[aria-label="Preset name"]', `Winner${ENTER}`);
  await window.waitFor(byId('toast'), 'Saved “Winner”');
  const preset = readFileSync(path.join(home, 'presets/Winner.toml'), 'utf8');
  assert.match(preset, /tiny-llama\.gguf[^]*^ctx-size = 1024$[^]*^n-predict = 12$/m);

  const cheap = await window.run(
    `return document.querySelector('${byId('quality')}').closest('tr').dataset.number`,
  );
  await chooseSetting(window, 'fit-ctx', 512);
  await window.click(`[aria-label="Use the settings of number ${cheap}"]`);
  await window.waitFor(byId('replaced'), 'Minimum context');
  const cacheIs = (isRight) => until('the cache', async () => isRight(await bytesOf(window, 'part-cache')));
  await cacheIs((bytes) => bytes > 0 && bytes < wholeCache);

  await window.click(byId('preset-menu'));
  await window.click(`${byId('preset')} button`, 'Winner');
  await cacheIs((bytes) => bytes >= wholeCache);
  await waitUntilReady(window);
  await window.click('nav [aria-label=Chat]');
  assert.notEqual(await ask(window, 'Go on'), '');
  assert.equal((await lastReplyStats(window)).generated_tokens, 12);
  await window.waitFor(byId('preset-name'), 'Winner');
  assert.deepEqual(await window.texts(byId('preset-modified')), []);
});

test('Tune times the open chat, keeps a typed message waiting, and gives way to a load', async (t) => {
  const { window } = await openTiny(t);
  await ask(window, 'Go on');
  await window.click('nav [aria-label=Tune]');
  for (const workload of ['editing', 'prose', 'long-prompt', 'chat'])
    await window.click(`[data-workload=${workload}]`);
  await window.click(byId('start-tune'));
  await window.waitFor(`${candidate(1)}[data-status=measured]`);
  assert.deepEqual(await window.texts('thead th'), ['Candidate', 'Open chat', 'Memory', 'Result']);

  await window.click('nav [aria-label=Chat]');
  await window.waitFor(byId('tune-notice'));
  await window.type(byId('composer'), `Wait for me${ENTER}`);
  await window.click(byId('preset-menu'));
  await window.click('.menu-item', 'default settings');
  await waitUntilReady(window);
  assert.deepEqual(await window.texts(byId('composer')), ['Wait for me']);
  await window.click('nav [aria-label=Tune]');
  await window.waitFor(byId('tune-summary'), 'cancelled after');
});
