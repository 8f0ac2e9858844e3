// A marker is in every private text, and every kind of failure is provoked. It must reach no log and no report.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, llamaTool, plimsoll, scratchFolder, setFlags } from '../../scripts/lib/programs.js';
import { serve } from '../../scripts/lib/serve.js';
import { built, root } from '../../scripts/lib/shell.js';
import { Backstage } from './backstage.js';
import { open } from './harness.js';
import { descendants, freePort, until } from './processes.js';
import { waitUntilChecked } from './steps.js';

/** A plain word, which nothing could tell for a secret by its look. */
const MARKER = 'heron';
const PROMPT = `The ${MARKER} wades`;
const KEY = `${MARKER}key`;
const SETTINGS = {
  'ctx-size': 4096,
  'n-predict': 120,
  temp: 0,
  threads: 1,
  'system-prompt': `You are a ${MARKER}.`,
  'chat-template-kwargs': JSON.stringify({ bird: MARKER }),
};
const messages = [
  { role: 'user', content: PROMPT },
  { role: 'assistant', content: `A ${MARKER}?` },
  { role: 'user', content: PROMPT },
];

function allCodes() {
  const types = readFileSync(path.join(root, 'ui/src/bridge/types.ts'), 'utf8');
  return /type Code = (.*);/
    .exec(types)[1]
    .split(' | ')
    .map((name) => JSON.parse(name));
}

function assertPublic(what, text, secret = MARKER) {
  const lines = text.split('\n').filter((line) => line.toLowerCase().includes(secret.toLowerCase()));
  assert.deepEqual(lines, [], `${what} holds private text`);
}

function storedLog(home) {
  const folder = path.join(home, 'logs');
  return readdirSync(folder)
    .map((name) => readFileSync(path.join(folder, name), 'utf8'))
    .join('');
}

function file(name, content) {
  const place = path.join(scratchFolder(), name);
  writeFileSync(place, content);
  return place;
}

/** A hub and an MCP server in one, which refuses everything and repeats the headers that it got. */
async function startParrot(t) {
  const server = createServer(({ url, headers }, response) => {
    const status = url.includes('private') ? 401 : url.includes('mcp') ? 400 : 200;
    response.writeHead(status, { 'content-type': 'text/html' }).end(JSON.stringify(headers));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** It takes the engine's whole patience, so it runs beside the window. */
async function stallServer(t, model) {
  const server = await serve({ ...SETTINGS, model }, { flags: ['--skip-check', '--api-key', KEY] });
  t.after(server.stop);
  const chat = async () =>
    (await server.post('/v1/chat/completions', { messages }, { headers: { 'x-api-key': KEY } })).json();
  await chat();
  descendants(server.pid).forEach(({ pid }) => process.kill(pid, 'SIGSTOP'));
  return { server, answer: chat() };
}

test('private text is in no log and no report, whatever fails', async (t) => {
  const model = fixture('tiny-llama');
  const [parrot, port, stall] = [await startParrot(t), await freePort(), await stallServer(t, model)];
  const faultFile = path.join(scratchFolder(), 'fault');
  const env = {
    LD_PRELOAD: built('examples/libengine_faults.so'),
    FAIL_AS_FILE: faultFile,
    HF_ENDPOINT: parrot,
    HF_TOKEN: `hf_${MARKER}`,
    NO_PROXY: '127.0.0.1',
  };
  const { window, home } = await open(t, { args: [model], settings: SETTINGS, env });
  await waitUntilChecked(window);
  const app = new Backstage(window);
  await app.call('set_api', { settings: { is_on: true, port, key: KEY } });
  await app.catchUp();

  const unseen = new Set(allCodes());
  async function report(code, failure, where = app) {
    assert.equal(failure?.code, code, JSON.stringify(failure));
    const text = await where.call('bug_report', { failure });
    assert.match(text, new RegExp(`Failure\n  ${code}`));
    assertPublic(`The report on ${code}`, text + (await where.call('bug_report', { failure: null })));
    unseen.delete(code);
    return text;
  }
  const refusalOf = (name, args) =>
    window
      .run(
        "return window.__TAURI_INTERNALS__.invoke('call', { command: arguments[0] }).then(() => ({}), (failure) => ({ failure }))",
        { name, args },
      )
      .then(({ failure }) => failure);
  const request = (body, { headers, ...options } = {}, route = 'chat/completions') =>
    fetch(`http://127.0.0.1:${port}/v1/${route}`, {
      method: 'POST',
      body: JSON.stringify({ messages, max_tokens: 30, ...body }),
      headers: { authorization: `Bearer ${KEY}`, ...headers },
      ...options,
    }).then((response) => response.json());
  const errorOf = async (...args) => {
    const { error } = await request(...args);
    return error && { ...error, code: error.plimsoll_code ?? error.code };
  };
  const lastMessage = async (what, isIt) =>
    (await app.waitFor('chat', what, (chat) => chat && isIt(chat.messages.at(-1)))).messages.at(-1);
  async function useTemplate(source) {
    await app.call('set_setting', { key: 'chat-template-file', value: file('chat.jinja', source) });
    await app.call('load');
    await app.catchUp();
    await app.waitFor(
      'state',
      'the load',
      (state) => state.engine.status === 'ready' && !state.unapplied.length,
    );
  }

  await t.test('a chat with a file and a tool, and servers that print their secrets', async () => {
    const dies = 'console.error(`No luck with ${process.env.PASS} and ${process.argv[1]}`); process.exit(1)';
    const mcpServers = {
      tides: {
        command: process.execPath,
        args: [path.join(import.meta.dirname, 'mcp-server.js'), 'answers'],
        env: { REMARK: `A ${MARKER} stands there.` },
      },
      dies: { command: process.execPath, args: ['-e', dies, `${MARKER}s`], env: { PASS: `${MARKER}pass` } },
      remote: { url: `${parrot}/mcp?key=${MARKER}`, headers: { Authorization: `Bearer ${MARKER}` } },
    };
    await app.call('add_tool_servers', { json: JSON.stringify({ mcpServers }) });
    for (const name in mcpServers) await app.call('switch_tool_server', { name, is_on: true });
    const { servers } = await app.waitFor(
      'tools',
      'the servers',
      ({ servers }) =>
        servers.length === 3 && servers.every((server) => server.failure ?? server.tools.length),
    );
    for (const { name, failure } of servers.filter(({ name }) => name !== 'tides')) {
      assert.match(await report('tool-failed', failure), /The server did not start/);
      await app.call('remove_tool_server', { name });
    }

    await app.call('attach_file', { path: file(`${MARKER}.txt`, `Notes on the ${MARKER}`) });
    await report(
      'invalid-request',
      await refusalOf('attach_file', { path: file(`${MARKER}.pdf`, `%PDF-1.4 ${MARKER}`) }),
    );
    await app.call('set_must_call', { must_call: true });
    await app.call('send', { text: PROMPT });
    const caller = await lastMessage('a call', (message) => message.calls.length > 0);
    await app.call('answer_call', { message: caller.id, index: 0, approval: 'once' });
    const reply = await lastMessage(
      'a reply',
      (message) => message.id !== caller.id && message.finish_reason,
    );
    await app.call('edit_reply', { message: reply.id, text: `I saw a ${MARKER}.` });
    await app.call('switch_tool_server', { name: 'tides', is_on: false });
    assert.match(JSON.stringify((await app.latest('chat')).data), /heron stands there/);
  });

  await t.test('requests that the API refuses', async () => {
    const held = (schema) => ({
      response_format: { type: 'json_schema', json_schema: { name: 'bird', schema } },
    });
    await report('wrong-key', await errorOf({}, { headers: { authorization: `Bearer ${KEY}2` } }));
    await report('forbidden', await errorOf({}, { headers: { origin: 'http://127.0.0.1:1' } }));
    const wrong = [
      { messages: PROMPT },
      { messages: [{ role: MARKER, content: PROMPT }] },
      { temperature: PROMPT },
      { grammar: `root ::= "${MARKER}" (` },
      held({ type: 'string', pattern: `^${MARKER}($` }),
      held({ $ref: `#/${MARKER}` }),
    ];
    for (const body of wrong) await report('invalid-request', await errorOf(body));
    const twice = { type: 'array', items: { const: MARKER }, minItems: 2, maxItems: 2, uniqueItems: true };
    await report('invalid-reply', await errorOf({ ...held(twice), max_tokens: 200 }));
    const long = { messages: [{ role: 'user', content: PROMPT.repeat(400) }] };
    assert.match(await report('context-full', await errorOf(long)), /the context holds 4,096/);
    await report('context-full', await errorOf(long, {}, 'messages'));
    await report('model-missing', await errorOf({ input: PROMPT }, {}, 'embeddings'));

    const leaving = new AbortController();
    const crowd = Array.from({ length: 60 }, () =>
      errorOf({ max_tokens: 3000, ignore_eos: true }, { signal: leaving.signal }).catch(() => {}),
    );
    await report('busy', await Promise.race(crowd));
    leaving.abort();
    const { log } = await app.waitFor(
      'api',
      'the end of the crowd',
      (api) => api.open_requests.length === 0 && api.log.some(({ code }) => code === 'cancelled'),
    );
    assertPublic("The API's log", JSON.stringify(log, null, 1));
    unseen.delete('cancelled');
  });

  await t.test('an engine that prints the chat as it fails', async () => {
    const faults = [
      ['unknown', 0, `novel_step: error: ${PROMPT}`, 'llama_decode returned -3'],
      [
        'out-of-memory',
        0,
        `${PROMPT}: failed to allocate CPU buffer of size 4096`,
        'CPU buffer of size 4096',
      ],
      ['device-lost', 0, `ggml_vulkan: device lost on Vulkan0 at "${PROMPT}"`, 'device lost on Vulkan0'],
      ['wrong-output', 0, `NaN logits after ${PROMPT}`, 'NaN logits'],
      ['engine-crashed', 6, `terminate called after throwing\n  what():  ${PROMPT}`, 'SIGABRT'],
      ['cpu-unsupported', 4, PROMPT, 'SIGILL'],
    ];
    for (const [code, signal, lines, kept] of faults) {
      assert.equal(await errorOf({}), undefined);
      writeFileSync(faultFile, `${signal}\n${lines}`);
      await app.call('send', { text: `${PROMPT} on` });
      await app.catchUp();
      const { failure } = await lastMessage(code, (message) => message.failure);
      const text = await report(code, failure);
      assert.ok(text.includes(kept), text);
      await app.call('load');
    }
    await report('engine-stalled', (await stall.answer).error);
  });

  await t.test('a template that quotes the message, and a reply that llama.cpp cannot parse', async () => {
    await useTemplate(
      `{% for m in messages %}{% if 'wades' in m.content %}{{ raise_exception('No use for ' + m.content) }}{% endif %}{{ m.content }}{% endfor %}`,
    );
    const refusal = await errorOf({});
    assert.match(refusal.message, /No use for The heron/);
    assert.match(await report('template-error', refusal), /The chat template failed/);

    // The tiny model writes none of the channels that the parser of this family expects.
    await useTemplate(
      `{% for m in messages %}<|start|>{{ m.role }}<|channel|>final<|message|>{{ m.content }}<|end|>{% endfor %}{% if add_generation_prompt %}<|start|>assistant{% endif %}`,
    );
    const reply = (await request({})).choices[0].message.content;
    assert.ok(reply.length > 10, reply);
    await app.call('unload');
    assertPublic("The engine's log", storedLog(home), reply.slice(0, 10));
  });

  await t.test('models and settings that are refused, and a hub that repeats the token', async () => {
    const whole = readFileSync(model);
    const shards = path.join(scratchFolder(), 'tiny');
    execFileSync(llamaTool('llama-gguf-split'), ['--split', '--split-max-tensors', '15', model, shards], {
      stdio: 'ignore',
    });
    const [first, second] = readdirSync(path.dirname(shards))
      .sort()
      .map((name) => path.join(shards, '..', name));
    rmSync(second);
    const okapi = Buffer.from(whole);
    okapi.write('okapi', whole.indexOf('llama'));
    const refused = {
      'model-missing': { model: path.join(home, 'absent.gguf') },
      'model-not-gguf': { model: file('notes.gguf', PROMPT) },
      'model-truncated': { model: file('cut.gguf', whole.subarray(0, -4000)) },
      'model-shard-missing': { model: first },
      'model-unsupported': { model: file('okapi.gguf', okapi) },
      'model-is-companion': { model: fixture('tiny-eagle3') },
      'mtp-missing': { 'spec-type': 'draft-mtp' },
      'draft-mismatch': { 'spec-type': 'draft-simple', 'spec-draft-model': fixture('smol-135m') },
      'cache-type-unsupported': { 'cache-type-v': 'q8_0', 'flash-attn': 'off' },
      'backend-unavailable': { device: 'Vulkan7' },
    };
    for (const [code, change] of Object.entries(refused)) {
      const settings = { ...SETTINGS, model, ...change };
      const failure = await refusalOf('preview_plan', { settings });
      assert.ok((await report(code, failure)).includes(failure.message.slice(-20)), failure.message);
      const printed = plimsoll(home, ['report', ...setFlags(settings)]).report;
      assert.ok(printed.includes(code), printed);
      assertPublic('plimsoll report', printed);
    }
    await report(
      'invalid-setting',
      await refusalOf('set_setting', { key: 'chat-template-kwargs', value: PROMPT }),
    );
    await report('pack-refused', await refusalOf('install_pack', { path: file('pack.tar.gz', PROMPT) }));
    await report('token-needed', await refusalOf('hub_offer', { address: 'owner/private' }));
    await report('download-failed', await refusalOf('hub_offer', { address: 'owner/name' }));
  });

  await t.test('a damaged file that holds the key', async (t) => {
    const damaged = scratchFolder();
    writeFileSync(
      path.join(damaged, 'preferences.json'),
      JSON.stringify({ format: 1, api: KEY }).slice(0, -1),
    );
    writeFileSync(path.join(damaged, 'tools.json'), JSON.stringify({ format: 1, servers: KEY }));
    const other = new Backstage((await open(t, { home: damaged })).window);
    await other.catchUp();
    await report(
      'storage-failed',
      (await other.waitFor('state', 'a notice', (state) => state.problem)).problem,
      other,
    );
    assertPublic('What the window printed', other.window.printed());
  });

  await t.test('the logs', async () => {
    await app.catchUp();
    const { log } = await until("the API's log", async () => (await app.latest('api')).data);
    assert.ok(log.some(({ code }) => code === 'template-error'));
    assertPublic("The API's log", JSON.stringify(log, null, 1));
    assert.match(storedLog(home), /llama_decode returned -3/);
    assertPublic("The engine's log", storedLog(home) + storedLog(stall.server.home));
    assertPublic('What the programs printed', window.printed() + stall.server.log());
    assert.deepEqual([...unseen], [], 'a code was not provoked');
  });
});
