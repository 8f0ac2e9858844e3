import assert from 'node:assert/strict';

import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture } from '../../scripts/lib/programs.js';
import { ENTER } from './driver.js';
import { open } from './harness.js';
import { until } from './processes.js';
import {
  REPLY,
  answerFileDialog,
  apply,
  ask,
  byId,
  bytesOf,
  chooseSetting,
  lastReply,
  lastReplyStats,
  savePreset,
  sendMessage,
  skipCheck,
  waitUntilReady,
} from './steps.js';

test('open a model, chat, shrink the cache, save a preset, restart and find it all', async (t) => {
  const { window, home } = await open(t);
  await window.waitFor(byId('hardware'), 'GiB');
  await window.click(byId('open-model'));
  await answerFileDialog(window, fixture('smol-135m'));
  await waitUntilReady(window);
  assert.ok((await bytesOf(window, 'part-weights')) > 100e6);
  assert.equal(await bytesOf(window, 'part-cache-filled'), 0);

  await chooseSetting(window, 'temp', 0);
  assert.deepEqual(await window.texts(byId('apply')), [], 'sampling needs no reload');
  assert.match(await ask(window, 'What is the capital of France?'), /Paris/);
  const first = await lastReplyStats(window);
  const filled = await bytesOf(window, 'part-cache-filled');
  assert.ok(filled > 0);

  assert.match(await ask(window, 'What is the capital of Italy?'), /Rome/);
  assert.ok((await lastReplyStats(window)).reused_tokens >= first.prompt_tokens + first.generated_tokens - 1);
  assert.ok((await bytesOf(window, 'part-cache-filled')) > filled);

  const allocated = await bytesOf(window, 'part-cache');
  await chooseSetting(window, 'cache-type-k', 'q8_0');
  await chooseSetting(window, 'cache-type-v', 'q8_0');
  await apply(window);
  const shrunk = await bytesOf(window, 'part-cache');
  assert.ok(Math.abs(shrunk / allocated - 8.5 / 16) < 0.01, `${allocated} became ${shrunk}`);
  assert.equal((await window.texts(REPLY)).length, 2, 'the reload keeps the chat');

  await savePreset(window, 'Small cache');
  const presetFile = path.join(home, 'presets/Small cache.toml');
  assert.match(readFileSync(presetFile, 'utf8'), /^cache-type-k = "q8_0"$[^]*^temp = 0/m);
  // A model that is killed in its check is not loaded again unasked.
  await skipCheck(window);
  const preferences = () => JSON.parse(readFileSync(path.join(home, 'preferences.json'), 'utf8'));
  await until('the choice to be saved', () => preferences().load_on_start);
  await window.close();

  const { window: again } = await open(t, { home });
  await waitUntilReady(again);
  await again.waitFor(byId('preset-name'), 'Small cache');
  assert.match(await lastReply(again), /Rome/);
  assert.equal(await bytesOf(again, 'part-cache'), shrunk);
  assert.deepEqual(await again.texts(byId('preset-modified')), []);
  await chooseSetting(again, 'temp', 0.5);
  await again.waitFor(byId('preset-modified'));

  writeFileSync(path.join(home, 'presets/Edited.toml'), '\uFEFFctx-size = 1024\r\ntop-k = lots\r\n');
  await again.click(byId('preset-menu'));
  await again.waitFor(byId('preset-problems'), 'top-k');
  await again.click(`${byId('preset')} button`, 'Edited');
  await again.waitFor(byId('context-use'), '/ 1,024');
});

test('a drafter chosen in the form drafts tokens', async (t) => {
  const { window } = await open(t, { args: [fixture('smol-360m')] });
  await waitUntilReady(window);
  await chooseSetting(window, 'temp', 0);
  await chooseSetting(window, 'spec-draft-model', fixture('smol-135m'));
  await chooseSetting(window, 'spec-type', 'draft-simple');
  await apply(window);
  assert.ok((await bytesOf(window, 'part-draft')) > 100e6);
  assert.match(await ask(window, 'What is the capital of France?'), /Paris/);
  assert.ok((await lastReplyStats(window)).accepted_tokens > 0);
  await window.waitFor(byId('reply-stats'), 'kept');
});

test('stop, regenerate, rename, delete and undo', async (t) => {
  const { window } = await open(t, { args: [fixture('smol-135m')] });
  await waitUntilReady(window);
  await chooseSetting(window, 'ignore-eos', true);
  await sendMessage(window, 'Tell me a story.');
  await until('some text', async () => (await lastReply(window)).length > 20);
  await window.click(byId('stop'));
  await window.waitFor(byId('reply-ending'), 'Stopped');
  const stopped = await lastReply(window);

  await chooseSetting(window, 'n-predict', 3);
  await window.click('[aria-label=Regenerate]');
  await window.waitFor(byId('version'), '2/2');
  assert.equal((await lastReplyStats(window)).generated_tokens, 3);
  await window.click('[aria-label="Previous version"]');
  await window.waitFor(byId('version'), '1/2');
  assert.equal(await lastReply(window), stopped);

  await window.click('[aria-label="Rename chat"]');
  await window.type('[aria-label="Chat title"]', `<b>Story</b>${ENTER}`);
  await window.waitFor(byId('chat-title'), '<b>Story</b>');
  await window.click('[aria-label="Delete chat"]');
  await until('the chat to go', async () => (await window.texts(byId('chat-title'))).length === 0);
  await window.click(`${byId('toast')} button`, 'Undo');
  await window.waitFor(byId('chat-title'), 'Story');
  assert.equal(await lastReply(window), stopped);
});
