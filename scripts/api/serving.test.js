// Which model answers, and when.

import assert from 'node:assert/strict';
import { copyFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { until } from '../../ui/e2e/processes.js';
import { fixture, plimsoll, scratchFolder, setFlags } from '../lib/programs.js';
import { chunksOf } from '../lib/serve.js';
import { built } from '../lib/shell.js';
import { asking, enginesOf, serveTiny } from './harness.js';

const ROUTE = '/v1/chat/completions';
const ENDLESS = { messages: asking('hi'), stream: true, max_tokens: 100_000, ignore_eos: true };

function homeWithLibrary() {
  const home = scratchFolder();
  mkdirSync(path.join(home, 'models'));
  copyFileSync(fixture('tiny-hybrid'), path.join(home, 'models', 'second.gguf'));
  const save = (name, settings) => plimsoll(home, ['presets', 'save', name, ...setFlags(settings)]);
  save('Short', { model: fixture('tiny-swa'), 'ctx-size': 512, 'n-predict': 3, 'ignore-eos': true });
  save('Huge', { model: fixture('tiny-swa'), 'ctx-size': 200_000, 'memory-budget': 'CPU:1100' });
  return home;
}

test('a name loads its preset or model, and any other gets the last one', async (t) => {
  const { chat, url } = await serveTiny(t, {}, { home: homeWithLibrary() });
  const answered = async (model) => {
    const { usage, error, ...reply } = await chat({ model });
    return error?.code ?? `${reply.model} ${usage.completion_tokens}`;
  };
  const names = ['second', fixture('tiny-swa'), 'short', 'gpt-4o', 'Huge', 'Huge', 'gpt-4o', 'tiny-llama'];
  const answers = [];
  for (const name of names) answers.push(await answered(name));
  assert.deepEqual(answers, [
    'second 20',
    'second 20',
    'tiny-swa 3',
    'tiny-swa 3',
    'out-of-memory',
    'out-of-memory',
    'tiny-swa 3',
    'tiny-llama 20',
  ]);
  const { data } = await (await fetch(`${url}/v1/models`)).json();
  const contexts = Object.fromEntries(data.map(({ id, context_length }) => [id, context_length]));
  assert.deepEqual([data[0].id, contexts['tiny-llama'], contexts.Short], ['tiny-llama', 2048, 512]);
  assert.deepEqual(
    data.flatMap(({ id, loaded }) => (loaded ? [] : id)),
    ['Huge'],
  );
});

test('a request for another model, in the middle of a load, gets its own model', async (t) => {
  const { chat, home } = await serveTiny(t, { model: fixture('smol-360m') }, { home: homeWithLibrary() });
  const log = path.join(home, 'logs/engine.log');
  await until('the load', () => existsSync(log) && /\[smol/i.test(readFileSync(log, 'utf8')), { every: 5 });
  const { model, error } = await chat({ model: 'second' });
  assert.equal(error?.message ?? model, 'second');
});

test('a pinned model answers to every name, and comes back after it was unloaded for being idle', async (t) => {
  const flags = ['--skip-check', '--pin', '--idle-unload', '1'];
  const server = await serveTiny(t, {}, { home: homeWithLibrary(), flags });
  assert.equal((await server.chat({ model: 'second' })).model, 'tiny-llama');
  await until('no engine', () => enginesOf(server).length === 0);
  assert.equal((await server.chat({ model: 'Short' })).model, 'tiny-llama');
});

test('others wait with keep-alives while the only slot is taken, and a full queue answers 429', async (t) => {
  const server = await serveTiny(t, { 'ctx-size': 100_000, parallel: 1 }, { home: homeWithLibrary() });
  const first = new AbortController();
  const writing = chunksOf(await server.post(ROUTE, ENDLESS, { signal: first.signal }));
  await writing.next();
  const waiting = await Promise.all(
    Array.from({ length: 52 }, () => server.post(ROUTE, { messages: asking('hi'), stream: true })),
  );
  assert.deepEqual(
    [200, 429].map((code) => waiting.filter(({ status }) => status === code).length),
    [47, 5],
  );
  assert.equal((await server.chat({ model: 'Short' })).model, 'tiny-swa', 'another model has its own queue');
  assert.equal((await writing.next()).value.model, 'tiny-llama');

  first.abort();
  for (const response of waiting.filter(({ ok }) => ok))
    assert.match(await response.text(), /^: keep-alive\n[^]*"model":"tiny-llama"[^]*\[DONE\]\n\n$/);
});

test('32 clients are answered while another reply goes on, each with its own answer', async (t) => {
  const server = await serveTiny(t, { 'ctx-size': 100_000, 'n-predict': 100 });
  const first = new AbortController();
  const writing = chunksOf(await server.post(ROUTE, ENDLESS, { signal: first.signal }));
  await writing.next();
  const marks = Array.from({ length: 32 }, (_, number) => `answer ${number}`);
  const answer = async (mark) => {
    const response_format = { type: 'json_schema', json_schema: { schema: { const: mark } } };
    return JSON.parse(
      (await server.chat({ messages: asking(mark), response_format })).choices[0].message.content,
    );
  };
  assert.deepEqual(await Promise.all(marks.map(answer)), marks);
  first.abort();
  await until('the long reply to be abandoned', () => server.log().includes('499 POST'));
});

test('what was read for a client that went away is kept for its retry', async (t) => {
  const server = await serveTiny(t, {
    model: fixture('smol-135m'),
    'ctx-size': 8192,
    'ubatch-size': 32,
    'batch-size': 32,
  });
  const long = (words) => ({ messages: asking('one two three '.repeat(words)), max_tokens: 1 });
  const client = new AbortController();
  await chunksOf(await server.post(ROUTE, { ...long(2600), stream: true }, { signal: client.signal })).next();
  setTimeout(() => client.abort(), 3000);
  await until('the request to end', () => server.log().includes('499 POST'));
  assert.ok((await server.chat(long(30))).usage.prompt_tokens_details.cached_tokens >= 32);
});

test('a long prompt waits for the check, whose wrong output then stops every request until the user overrides it', async (t) => {
  const settings = { model: fixture('smol-135m'), 'ctx-size': 768, 'ubatch-size': 256, threads: 'auto' };
  const options = { home: scratchFolder(), env: { LD_PRELOAD: built('examples/libengine_faults.so') } };
  const checked = await serveTiny(t, settings, { ...options, flags: [] });
  assert.ok((await checked.chat({})).choices[0].message.content);
  const long = { messages: asking('one two three '.repeat(100)) };
  for (const body of [long, {}]) assert.equal((await checked.chat(body)).error.code, 'wrong-output');
  await checked.stop();
  assert.ok((await (await serveTiny(t, settings, options)).chat({})).choices[0].message.content);
});

test('two requests at once wait for the step that keeps them apart', async (t) => {
  const env = { LD_PRELOAD: built('examples/libengine_faults.so'), MIX_SEQUENCES: '1' };
  const settings = { model: fixture('smol-135m'), 'ctx-size': 768, threads: 'auto' };
  const server = await serveTiny(t, settings, { env, flags: [] });
  assert.equal((await server.chat({ n: 2 })).error.code, 'wrong-output');
});
