// Several models at once: who is loaded beside whom, who goes, and that none touches another.

import assert from 'node:assert/strict';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { until } from '../../ui/e2e/processes.js';
import { fixture, plimsoll, scratchFolder, setFlags } from '../lib/programs.js';
import { chunksOf, serve } from '../lib/serve.js';
import { asking, enginesOf, serveTiny } from './harness.js';

const MODELS = { A: 'tiny-llama', B: 'tiny-swa', C: 'tiny-hybrid' };
const USUAL = { 'ctx-size': 512, temp: 0, 'n-predict': 8, 'ignore-eos': true, threads: 1, 'cache-ram': 0 };
const ROUTE = '/v1/chat/completions';
const MIB = 2 ** 20;

/** With a preset for each of the models, under its letter. */
function homeWithPresets(settings = {}) {
  const home = scratchFolder();
  for (const [name, model] of Object.entries(MODELS))
    plimsoll(home, ['presets', 'save', name, ...setFlags({ model: fixture(model), ...USUAL, ...settings })]);
  return home;
}

async function start(t, home, { settings = {}, flags = [] } = {}) {
  const server = await serve(settings, { home, flags: ['--skip-check', ...flags] });
  t.after(server.stop);
  const models = async () => (await (await fetch(`${server.url}/v1/models`)).json()).data;
  return {
    ...server,
    models,
    loaded: async () =>
      (await models()).flatMap(({ id, loaded }) => (loaded && id in MODELS ? id : [])).sort(),
    chat: async (model, text = 'hi', more = {}) =>
      (await server.post(ROUTE, { model, messages: asking(text), ...more })).json(),
  };
}

/** Each engine's first line in the log names its model. */
const loadsIn = (home) =>
  readFileSync(path.join(home, 'logs/engine.log'), 'utf8').match(/\[tiny-.*The engine is/g)?.length;

/** One that holds any `count` of the models and no more, with no margin. */
function budgetFor(home, count) {
  const sizes = Object.keys(MODELS).map(
    (name) => plimsoll(home, ['plan', '--preset', name]).devices[0].total_bytes,
  );
  const sum = (some) => some.reduce((all, size) => all + size, 0);
  sizes.sort((one, other) => one - other);
  const [largest, smallestAndOne] = [sum(sizes.slice(-count)), sum(sizes.slice(0, count + 1))];
  assert.ok(largest + MIB < smallestAndOne, `${sizes}`);
  return { 'memory-budget': `CPU:${Math.ceil(largest / MIB)}`, 'fit-target': 0 };
}

const QUESTIONS = ['one', 'two and two', 'three, three and three', 'four'];

/** What each of two models answers with the machine to itself. */
function textsAlone(home) {
  const texts = (name) => QUESTIONS.map((text) => plimsoll(home, ['chat', text, '--preset', name]).text);
  const alone = { A: texts('A'), B: texts('B') };
  assert.notDeepEqual(alone.A, alone.B);
  return alone;
}

async function assertAnswers(server, alone, name, number) {
  const question = number % QUESTIONS.length;
  const { model, choices, error } = await server.chat(name, QUESTIONS[question]);
  assert.deepEqual(error ?? [model, choices[0].message.content], [MODELS[name], alone[name][question]]);
}

test('two models that fit are each loaded once for 200 alternating requests', async (t) => {
  const [alone, home] = [textsAlone(homeWithPresets()), homeWithPresets()];
  const server = await start(t, home);
  for (let number = 0; number < 200; number++)
    await assertAnswers(server, alone, number % 2 ? 'A' : 'B', number >> 1);
  assert.deepEqual([loadsIn(home), await server.loaded()], [2, ['A', 'B']]);
});

// `ALTERNATIONS` says how often one client alone changes the model, which takes a load each time.
test('under a budget for one, two clients get 200 answers from their own models, in runs', async (t) => {
  const [other, home] = [homeWithPresets(), homeWithPresets()];
  const [alone, server] = [textsAlone(other), await start(t, home, { settings: budgetFor(other, 1) })];
  const order = [];
  const client = async (name) => {
    for (let number = 0; number < 100; number++) {
      await assertAnswers(server, alone, name, number);
      order.push(name);
    }
  };
  await Promise.all([client('A'), client('B')]);
  const runs = order.join('').match(/A+|B+/g);
  assert.ok(runs.length > 6 && loadsIn(home) < 50, `${loadsIn(home)} loads: ${runs}`);

  for (let number = 0; number < Number(process.env.ALTERNATIONS ?? 4); number++) {
    const name = number % 2 ? 'A' : 'B';
    await assertAnswers(server, alone, name, number >> 1);
    assert.deepEqual([await server.loaded(), enginesOf(server).length], [[name], 1]);
  }
});

test('the model that was used least recently goes, and never one that is replying', async (t) => {
  const home = homeWithPresets();
  const server = await start(t, home, { settings: budgetFor(home, 2) });
  for (const name of ['A', 'B', 'A', 'C']) await server.chat(name);
  assert.deepEqual(await server.loaded(), ['A', 'C']);

  const before = enginesOf(server);
  const chunks = chunksOf(
    await server.post(ROUTE, { model: 'A', messages: asking('hi'), stream: true, max_tokens: 400 }),
  );
  await chunks.next();
  process.kill(before[0], 'SIGSTOP');
  await server.chat('C');
  await server.chat('B');
  assert.deepEqual(await server.loaded(), ['A', 'B']);
  process.kill(before[0], 'SIGCONT');
  for await (const chunk of chunks) assert.equal(chunk.error, undefined);
});

test("an engine that is killed in mid-reply leaves the other's reply whole, and comes back", async (t) => {
  const server = await start(t, homeWithPresets({ 'ctx-size': 8192 }));
  const { choices } = await server.chat('A', 'hi', { max_tokens: 3000 });
  const [kept] = enginesOf(server);
  const stream = async (model, max_tokens) =>
    chunksOf(await server.post(ROUTE, { model, messages: asking('hi'), stream: true, max_tokens }));
  const doomed = await stream('B', 8000);
  await doomed.next();
  const killed = enginesOf(server).find((pid) => pid !== kept);
  process.kill(killed, 'SIGSTOP');
  const whole = await stream('A', 3000);
  await whole.next();
  process.kill(killed, 'SIGKILL');

  let [text, last] = ['', undefined];
  for await (const chunk of whole) text += chunk.choices[0].delta.content ?? '';
  for await (last of doomed);
  assert.deepEqual([text, last.error.code], [choices[0].message.content, 'engine-crashed']);
  assert.deepEqual([await server.loaded(), enginesOf(server)], [['A'], [kept]]);
  assert.equal((await server.chat('B')).model, MODELS.B);
});

test('the presets of serve are all loaded at its start, with auto sizes that leave room for each other', async (t) => {
  const home = homeWithPresets({ 'ctx-size': 'auto' });
  plimsoll(home, ['presets', 'save', 'A', '--force', '--preset', 'A', '--model', fixture('smol-135m')]);
  plimsoll(home, ['presets', 'save', 'B', '--force', '--preset', 'B', '--model', fixture('smol-360m')]);
  const size = (name, ...flags) =>
    plimsoll(home, ['plan', '--preset', name, ...flags]).devices[0].total_bytes;
  const budget = Math.ceil((size('A', '--set', 'ctx-size=6144') + size('B', '--set', 'ctx-size=4096')) / MIB);
  const server = await start(t, home, {
    settings: { 'memory-budget': `CPU:${budget}`, 'fit-target': 0 },
    flags: ['--preset', 'A', '--preset', 'B', '--pin'],
  });
  await until('both models', async () => (await server.loaded()).length === 2);
  const contextOf = async (name) =>
    (await (await fetch(`${server.url}/v1/models/${name}`)).json()).context_length;
  const contexts = { A: await contextOf('A'), B: await contextOf('B') };
  assert.ok(contexts.A >= 4096 && contexts.A <= 6144 && contexts.B >= 4096, JSON.stringify(contexts));

  const answeredBy = async (name) => (await server.chat(name, 'hi', { max_tokens: 1 })).model;
  const [first, second] = [await answeredBy('A'), await answeredBy('B')];
  assert.notEqual(first, second);
  assert.deepEqual([await answeredBy('C'), await server.loaded()], [second, ['A', 'B']]);
});

test('a system prompt, a seed and stop strings come from the flags or a preset that is named, and nowhere else', async (t) => {
  const personal = { 'system-prompt': 'Be brief. '.repeat(10), seed: 1, temp: 5, 'top-k': 0, 'min-p': 0 };
  const home = homeWithPresets(personal);
  const window = { model: fixture('tiny-llama'), ...USUAL, ...personal, stop: ['a', 'e'] };
  const preferences = JSON.stringify({
    format: 1,
    settings: window,
    recent_models: [fixture('tiny-swa')],
    model_presets: { [fixture('tiny-swa')]: 'B' },
  });
  writeFileSync(path.join(home, 'preferences.json'), preferences);
  const traits = async (server, name) => {
    const [one, two] = [await server.chat(name), await server.chat(name)];
    const isSeeded = one.choices[0].message.content === two.choices[0].message.content;
    return [one.usage.prompt_tokens > 100, isSeeded, one.usage.completion_tokens];
  };
  const server = await start(t, home);
  for (const [name, expected] of [
    ['tiny-llama', false],
    ['tiny-swa', false],
    ['B', true],
    ['any other', false],
  ])
    assert.deepEqual(await traits(server, name), [expected, expected, 8], name);
  assert.equal(readFileSync(path.join(home, 'preferences.json'), 'utf8'), preferences);

  const flagged = await start(t, home, { settings: { 'system-prompt': personal['system-prompt'], seed: 2 } });
  for (const name of ['tiny-llama', 'tiny-swa'])
    assert.deepEqual(await traits(flagged, name), [true, true, 8], name);
});

test('tokens are counted without a load, as the loaded model counts them', async (t) => {
  const home = homeWithPresets({ 'system-prompt': 'Be brief.' });
  const server = await start(t, home);
  const request = {
    model: 'B',
    max_tokens: 1,
    messages: asking('hi'),
    tools: [{ name: 'now', input_schema: { type: 'object' } }],
  };
  const count = async () =>
    (await (await server.post('/v1/messages/count_tokens', request)).json()).input_tokens;
  const [before, loaded] = [await count(), await server.loaded()];
  const { usage } = await (await server.post('/v1/messages', request)).json();
  assert.deepEqual([before, await count(), loaded], [usage.input_tokens, usage.input_tokens, []]);
});

test('the embedding model is listed as loaded, and gives the same vectors on a GPU', async (t) => {
  const drivers = '/usr/share/vulkan/icd.d';
  const lavapipe = readdirSync(drivers).flatMap((name) =>
    name.startsWith('lvp_icd') ? path.join(drivers, name) : [],
  );
  const env = { VK_ICD_FILENAMES: lavapipe.join(':'), GGML_VK_VISIBLE_DEVICES: '0' };
  const vectorOn = async (device, backend) => {
    const server = await serveTiny(t, { device, 'embedding-model': fixture('tiny-embedder') }, { env });
    const { data, error } = await (await server.post('/v1/embeddings', { input: 'a cat' })).json();
    assert.equal(error, undefined);
    await until(backend, () => server.log().includes(`Loaded tiny-embedder on ${backend}`));
    const models = (await (await fetch(`${server.url}/v1/models`)).json()).data;
    assert.deepEqual(
      models.map(({ id, loaded }) => `${id} ${loaded}`),
      ['tiny-llama true', 'tiny-embedder true'],
    );
    return data[0].embedding;
  };
  const [onCpu, onGpu] = [await vectorOn('none', 'cpu'), await vectorOn('Vulkan0', 'vulkan')];
  assert.ok(onCpu.reduce((sum, value, place) => sum + value * onGpu[place], 0) > 0.999);
});
