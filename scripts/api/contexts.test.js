// Which prompts stay on the disk, and for how long.

import assert from 'node:assert/strict';
import { copyFileSync, existsSync, readFileSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, scratchFolder } from '../lib/programs.js';
import { asking, serveTiny } from './harness.js';

const about = (word) => ({ messages: asking(`${word} `.repeat(200)), max_tokens: 2 });

function saved(home) {
  const folder = path.join(home, 'contexts');
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.endsWith('.context')).map((name) => path.join(folder, name));
}

async function savedAfter(t, work, { home = scratchFolder(), settings = {} } = {}) {
  const server = await serveTiny(t, settings, { home });
  await work(server);
  await server.stop();
  return saved(home);
}

test('the prompt of a client on another machine is reused, and never written', async (t) => {
  const files = await savedAfter(t, async ({ chat, post }) => {
    const headers = { 'X-Forwarded-For': '192.0.2.1' };
    const remote = async () => (await post('/v1/chat/completions', about('far'), { headers })).json();
    await remote();
    await chat(about('near'));
    assert.ok((await remote()).usage.prompt_tokens_details.cached_tokens > 500);
  });
  assert.equal(files.length, 1);
});

test('a context that belongs to no chat expires after a week unused', async (t) => {
  const home = scratchFolder();
  const [file] = await savedAfter(t, ({ chat }) => chat(about('old')), { home });
  const aged = (name, days) => {
    const [copy, time] = [path.join(home, 'contexts', name), Date.now() / 1000 - days * 86_400];
    copyFileSync(file, copy);
    utimesSync(copy, time, time);
    return copy;
  };
  const files = [
    aged('key.none.1.context', 7.1),
    aged('key.none.2.context', 6.9),
    aged('key.5.3.context', 90),
  ];
  await savedAfter(t, ({ chat }) => chat({}), { home });
  assert.deepEqual(files.map(existsSync), [false, true, true]);
});

test('a reply that fails leaves the saved contexts of other prompts', async (t) => {
  // The embedding of one letter is not a number, so a prompt with that letter gives wrong output.
  const [home, weights] = [scratchFolder(), readFileSync(fixture('tiny-llama'))];
  const model = path.join(home, 'flawed.gguf');
  // Its table is the first data after the tensors' names, and has a row of 512 bytes for each byte.
  weights.writeFloatLE(NaN, (weights.lastIndexOf('.weight') & ~31) + 'Z'.charCodeAt(0) * 512 + 256);
  writeFileSync(model, weights);
  const options = { home, settings: { model } };
  const before = await savedAfter(t, ({ chat }) => chat(about('sound')), options);
  assert.equal(before.length, 1);
  const fail = async ({ chat }) => assert.equal((await chat(about('Zed'))).error.code, 'wrong-output');
  assert.deepEqual(await savedAfter(t, fail, options), before);
});
