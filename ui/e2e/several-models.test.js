// Several models at once, shared by the window and the API's clients.

import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, plimsoll, scratchFolder, setFlags } from '../../scripts/lib/programs.js';
import { Backstage } from './backstage.js';
import { open } from './harness.js';
import { freePort, until } from './processes.js';
import {
  REPLY,
  ask,
  byId,
  chooseSetting,
  command,
  confirmDialog,
  lastReply,
  sendMessage,
  skipCheck,
  waitUntilReady,
} from './steps.js';

const [LLAMA, SWA, HYBRID] = ['tiny-llama', 'tiny-swa', 'tiny-hybrid'].map(fixture);
const SHORT = { 'ctx-size': 512, threads: 1, 'load-mode': 'mmap', temp: 0, 'n-predict': 8 };
const ENDLESS = { ...SHORT, 'ctx-size': 100_000, 'n-predict': 90_000, 'ignore-eos': true };
const MESSAGES = [{ role: 'user', content: 'When is high water?' }];

const row = (name) => `${byId('loaded-model')}[data-name=${name}]`;
const preferencesOf = (home) => readFileSync(path.join(home, 'preferences.json'), 'utf8');
const engines = (window) =>
  window.processes().flatMap(({ pid, name }) => (name === 'plimsoll-engine' ? pid : []));

/** The chat has tiny-llama, the library has completer, and the API is on. */
async function start(t, settings, presets = {}) {
  const home = scratchFolder();
  mkdirSync(path.join(home, 'models'));
  copyFileSync(SWA, path.join(home, 'models/completer.gguf'));
  for (const [name, saved] of Object.entries(presets))
    plimsoll(home, ['presets', 'save', name, ...setFlags(saved)]);
  const { window } = await open(t, { home, args: [LLAMA], settings, env: { HOME: scratchFolder() } });
  await skipCheck(window);
  const port = await freePort();
  await command(window, 'set_api', { settings: { is_on: true, port } });
  async function api(route, body) {
    const options = { method: body ? 'POST' : 'GET', headers: { 'user-agent': 'harbour-editor/1.0' } };
    const response = await fetch(`http://127.0.0.1:${port}/v1/${route}`, {
      ...options,
      body: JSON.stringify(body),
    });
    const answer = await response.json();
    assert.ok(response.ok, JSON.stringify(answer));
    return answer;
  }
  const request = (model) => api('chat/completions', { model, messages: MESSAGES, max_tokens: 4 });
  return { window, home, api, request };
}

async function showLoaded(window) {
  await window.click(byId('model-menu'));
  await window.click('.menu-item', 'Loaded models');
}

/** The page draws nothing new after this. */
async function formOf(window) {
  const stage = new Backstage(window);
  await stage.catchUp();
  const { settings, preset, unapplied, replaced, engine } = (await stage.latest('state')).data;
  return { settings, preset, unapplied, replaced, loaded: engine.model.path };
}

test("a client's other models change neither the form, the preferences nor the chat's model", async (t) => {
  const { window, home, request } = await start(t, SHORT, { Other: { ...SHORT, model: HYBRID } });
  await ask(window, 'Hello');
  const bare = await request('tiny-llama');

  const system = 'Speak as a harbour master, and at great length.';
  const changes = { 'top-k': 7, 'ctx-size': 1024, 'system-prompt': system, seed: 3, stop: ['END'] };
  for (const [key, value] of Object.entries(changes)) await command(window, 'set_setting', { key, value });
  await window.waitFor('footer [role=status]', '1 change to apply');
  await until('the form to be stored', () => preferencesOf(home).includes('END'));
  const look = async () => [await formOf(window), preferencesOf(home), window.engineOf(LLAMA)];
  const before = await look();

  assert.equal((await request('completer')).model, 'completer');
  assert.equal((await request('Other')).model, 'tiny-hybrid');
  const own = await request('tiny-llama');
  assert.equal(own.usage.prompt_tokens, bare.usage.prompt_tokens);
  assert.deepEqual(await look(), before);
  assert.equal(window.enginesOf(HYBRID).length, 1);
});

test('the list and the bar show each model and its user, and the chat switches between them without a load', async (t) => {
  const { window, request } = await start(t, SHORT, { Other: { ...SHORT, model: SWA } });
  await ask(window, 'Hello');
  await request('Other');
  await window.click(`${byId('part-model')} button`, 'tiny-swa');
  assert.equal((await window.texts(byId('model-segment'))).length, 1);
  await window.waitFor(row('tiny-llama'), 'Last used by this window');
  await window.waitFor(row('tiny-swa'), 'Last used by harbour-editor (API)');
  assert.match(
    (await window.texts(row('tiny-swa')))[0],
    /Preset: Other.*MiB of RAM · context of 512 tokens/s,
  );

  const loaded = () => [LLAMA, SWA].map((model) => window.enginesOf(model));
  const before = [LLAMA, SWA].map((model) => [window.engineOf(model)]);
  await window.click(`${row('tiny-swa')} button`, 'Chat with it');
  await window.waitFor(byId('model-menu'), 'tiny-swa');
  await window.waitFor(byId('part-model'), 'tiny-llama');
  await ask(window, 'Again');
  await window.click(byId('model-menu'));
  await window.click(byId('loaded-choice'), 'tiny-llama');
  await window.waitFor(byId('part-model'), 'tiny-swa');
  await ask(window, 'And again');
  const authors = (await window.texts(`${REPLY} h2`)).map((text) => text.match(/tiny-\w+/)[0]);
  assert.deepEqual([authors, loaded()], [['tiny-llama', 'tiny-swa', 'tiny-llama'], before]);

  await showLoaded(window);
  await window.click('[aria-label="Pin tiny-swa"]');
  await window.waitFor('[aria-label="Unpin tiny-swa"]');
  await command(window, 'set_idle_unload', { seconds: 1 });
  await window.waitFor(byId('engine-status'), 'Idle');
  await until('the idle model to go', () => window.enginesOf(LLAMA).length === 0);
  assert.deepEqual(loaded(), [[], before[1]]);
  await window.click('[aria-label="Unload tiny-swa"]');
  await window.waitFor('main', 'No model is loaded');
  await until('its engine to end', () => window.enginesOf(SWA).length === 0);
  await until('its segment to go', async () => (await window.texts(byId('model-segment'))).length === 0);
});

test('the plan names the model that would make room, and a pinned one is named in the refusal', async (t) => {
  const [large, margin] = [
    { ...SHORT, 'ctx-size': 65_536 },
    { 'fit-target': 0, 'cache-ram': 0 },
  ];
  const mebibytes = (model, settings) =>
    plimsoll(scratchFolder(), ['plan', '--model', model, ...setFlags({ ...settings, ...margin })]).devices[0]
      .total_bytes /
    2 ** 20;
  // Both fit while the chat's context is short, and only one once it is long.
  const budget = Math.ceil(mebibytes(LLAMA, large) + mebibytes(SWA, SHORT) / 2);
  const tight = { ...SHORT, ...margin, 'memory-budget': `CPU:${budget}` };
  const { window, request } = await start(t, tight, { Other: { ...tight, model: SWA } });
  await request('Other');
  const other = window.engineOf(SWA);
  await window.click('nav [aria-label=Plan]');
  await chooseSetting(window, 'ctx-size', 1024);
  await window.waitFor(byId('other-models'), 'of RAM');
  assert.deepEqual(await window.texts(byId('plan-unloads')), []);
  await chooseSetting(window, 'ctx-size', large['ctx-size']);
  for (const place of ['footer', byId('plan-summary')])
    await window.waitFor(`${place} ${byId('plan-unloads')}`, 'tiny-swa would be unloaded');

  await showLoaded(window);
  await window.click('[aria-label="Pin tiny-swa"]');
  await window.click('nav [aria-label=Chat]');
  await window.waitFor(byId('plan-verdict'), 'Does not fit');
  assert.deepEqual(await window.texts(byId('plan-unloads')), []);
  await window.click(byId('apply'));
  await window.waitFor(`${byId('failure')}[data-code=out-of-memory]`, 'tiny-swa');
  assert.equal(window.engineOf(SWA), other);

  await showLoaded(window);
  await window.click('[aria-label="Unpin tiny-swa"]');
  await window.click('nav [aria-label=Chat]');
  await window.waitFor(byId('plan-unloads'), 'tiny-swa');
  await window.click(byId('apply'));
  await window.waitFor(byId('context-use'), '65,536');
  assert.deepEqual(window.enginesOf(SWA), []);
});

test("two presets' replies grow at the same time, and leave the form and the chat's model alone", async (t) => {
  const presets = { One: { ...ENDLESS, model: HYBRID }, Two: { ...ENDLESS, model: SWA } };
  const { window, home } = await start(t, { ...SHORT, 'top-k': 7 }, presets);
  await ask(window, 'Hello');
  const [engine, { settings }] = [window.engineOf(LLAMA), JSON.parse(preferencesOf(home))];
  await window.click('[aria-label="Compare two presets"]');
  await confirmDialog(window);
  const lengths = async () =>
    (await window.texts(`${byId('comparison')} [aria-busy=true] ${byId('message-text')}`)).map(
      ({ length }) => length,
    );
  const first = await until('both replies', () => lengths().then((both) => both.length === 2 && both));
  await until('both to grow', async () => {
    const now = await lengths();
    return first.every((length, side) => now[side] > length);
  });
  await window.click(byId('stop'));
  await window.click(`${byId('comparison')} button`, 'Keep this one');
  await window.waitFor(byId('version'), '2/3');
  assert.deepEqual(await formOf(window), {
    settings,
    preset: null,
    unapplied: [],
    replaced: [],
    loaded: LLAMA,
  });
  assert.equal(window.engineOf(LLAMA), engine);
});

test('export, previews, token counts and the model list answer during a reply, Tune and a load', async (t) => {
  const { window, api } = await start(t, ENDLESS);
  const server = {
    command: process.execPath,
    args: [path.join(import.meta.dirname, 'mcp-server.js'), 'answers'],
  };
  await command(window, 'add_tool_servers', { json: JSON.stringify({ mcpServers: { tides: server } }) });
  const status = byId('engine-status');
  async function assertAllAnswer(during) {
    await window.waitFor(status + during);
    assert.match(
      (await command(window, 'export_preset', { name: null, format: 'bash' })).text,
      /llama-server/,
    );
    assert.ok((await command(window, 'preview_plan', { settings: { ...SHORT, model: SWA } })).fits);
    assert.ok((await command(window, 'tools_cost', {})).tokens > 50);
    assert.ok(
      (await api('messages/count_tokens', { model: 'tiny-llama', messages: MESSAGES })).input_tokens > 5,
    );
    assert.ok((await api('models')).data.some(({ id }) => id === 'tiny-llama'));
    assert.equal((await window.texts(status + during)).length, 1, `still ${during}`);
  }

  await sendMessage(window, 'Go on for ever.');
  await until('some text', () => lastReply(window));
  await command(window, 'switch_tool_server', { name: 'tides', is_on: true });
  await window.waitFor(byId('tools-menu'), '1');
  await assertAllAnswer('[data-replying=true]');
  await window.click(byId('stop'));
  await window.waitFor(byId('reply-ending'), 'Stopped');

  await command(window, 'start_tune', { workloads: ['prose'], budget_seconds: 600 });
  await assertAllAnswer('[data-status=tuning]');
  await window.click('[aria-label="Cancel Tune"]');
  await waitUntilReady(window);

  // The process that plans stays for a while, so the next new one is the one that loads.
  await command(window, 'unload', {});
  await window.waitFor(`${status}[data-status=off]`);
  await command(window, 'preview_plan', { settings: { ...SHORT, model: HYBRID } });
  const known = engines(window);
  const [loading] = await Promise.all([
    until('the engine', () => engines(window).find((pid) => !known.includes(pid)), { every: 1 }).then(
      (pid) => process.kill(pid, 'SIGSTOP') && pid,
    ),
    command(window, 'load', {}),
  ]);
  await assertAllAnswer('[data-status=loading]');
  process.kill(loading, 'SIGCONT');
  await waitUntilReady(window);
  assert.equal(window.engineOf(LLAMA), loading);
});

test("another model's death is shown in the list, and leaves the chat's reply and the header alone", async (t) => {
  const { window, request } = await start(t, ENDLESS, { Other: { ...SHORT, model: SWA } });
  await request('Other');
  await sendMessage(window, 'Go on for ever.');
  await until('some text', () => lastReply(window));
  process.kill(window.engineOf(SWA), 'SIGKILL');

  await showLoaded(window);
  await window.waitFor(`${row('tiny-swa')}[data-status=failed] ${byId('failure')}`, 'SIGKILL');
  await window.waitFor(row('tiny-llama'), 'In use by this window');
  assert.deepEqual(await window.texts(`${byId('fix')}, ${byId('reload')}`), []);

  await window.click('nav [aria-label=Chat]');
  const { length } = await lastReply(window);
  await until('more text', async () => (await lastReply(window)).length > length);
  await window.waitFor(`${byId('engine-status')}[data-status=ready][data-replying=true]`);
  assert.deepEqual(await window.texts(byId('failure')), []);
  await window.click(byId('stop'));

  await showLoaded(window);
  await window.click('[aria-label="Dismiss tiny-swa"]');
  await until('the row to go', async () => (await window.texts(byId('loaded-model'))).length === 1);
});

test('Reload starts a new engine that keeps the pin, and a busy client follows the applied settings', async (t) => {
  const { window, api, request } = await start(t, SHORT);
  const first = window.engineOf(LLAMA);
  await showLoaded(window);
  await window.click('[aria-label="Pin tiny-llama"]');
  await window.waitFor('[aria-label="Unpin tiny-llama"]');
  await command(window, 'load', {});
  await until('a new engine', () => window.enginesOf(LLAMA).some((pid) => pid !== first));
  await waitUntilReady(window);
  await window.click('[aria-label="Unpin tiny-llama"]');

  let [isBusy, answers] = [true, 0];
  const clients = ['gpt-4', 'gpt-4', 'tiny-llama'].map(async (name) => {
    for (; isBusy; answers += 1) await request(name);
  });
  await until('some answers', () => answers > 5);
  await command(window, 'set_setting', { key: 'ctx-size', value: 1024 });
  await command(window, 'load', {});
  await window.waitFor(row('tiny-llama'), '1,024 tokens');
  const earlier = answers;
  await until('more answers', () => answers > earlier + 10);
  isBusy = false;
  await Promise.all(clients);
  assert.equal((await window.texts(byId('loaded-model'))).length, 1);
  assert.equal((await api('models/tiny-llama')).context_length, 1024);
});

test('a model that was opened and unloaded can be named, and its load for a client changes no preference', async (t) => {
  const { window, home, request } = await start(t, SHORT);
  await ask(window, 'Hello');
  await command(window, 'unload', {});
  await until('the unload to be stored', () => !JSON.parse(preferencesOf(home)).load_on_start);
  await request('tiny-llama');
  // The file is written in order, so a change that the request made would be in it by then.
  await command(window, 'set_setting', { key: 'top-k', value: 7 });
  await until('the form to be stored', () => JSON.parse(preferencesOf(home)).settings['top-k'] === 7);
  assert.ok(!JSON.parse(preferencesOf(home)).load_on_start);

  await command(window, 'unload', {});
  await command(window, 'open_model', { path: HYBRID });
  await window.waitFor(byId('model-menu'), 'tiny-hybrid');
  assert.equal((await request('tiny-llama')).model, 'tiny-llama');
});

test("the plan names the model that took the chat's place", async (t) => {
  const margin = { ...SHORT, 'fit-target': 0, 'cache-ram': 0 };
  const { devices } = plimsoll(scratchFolder(), ['plan', '--model', LLAMA, ...setFlags(margin)]);
  const tight = { ...margin, 'memory-budget': `CPU:${Math.ceil((1.5 * devices[0].total_bytes) / 2 ** 20)}` };
  const { window, request } = await start(t, tight, { Other: { ...tight, model: SWA } });
  await request('Other');
  await window.waitFor(byId('engine-status'), 'Idle');
  await window.click('nav [aria-label=Plan]');
  await window.waitFor(`${byId('plan-summary')} ${byId('plan-unloads')}`, 'tiny-swa would be unloaded');
});
