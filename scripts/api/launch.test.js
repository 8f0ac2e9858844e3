// `plimsoll launch`, with a script in the agent's place. `npm run test:agents` has the real ones.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { fixture, plimsoll, scratchFolder } from '../lib/programs.js';
import { built } from '../lib/shell.js';
import { serveTiny, templateFile } from './harness.js';
import { FAMILIES } from './templates.js';

const AGENT = `#!${process.execPath}
const { env, argv } = process;
const headers = { authorization: 'Bearer ' + env.ANTHROPIC_AUTH_TOKEN };
const body = JSON.stringify({ model: env.ANTHROPIC_MODEL, max_tokens: 2, messages: [{ role: 'user', content: 'hi' }] });
const ask = (headers) => fetch(env.ANTHROPIC_BASE_URL + '/v1/messages', { method: 'POST', headers, body });
Promise.all([ask(headers), ask({})]).then((responses) => {
  console.log(JSON.stringify({ env, args: argv.slice(2), folder: process.cwd(), statuses: responses.map((it) => it.status) }));
  process.exit(7);
});`;
const programs = scratchFolder();
writeFileSync(path.join(programs, 'claude'), AGENT, { mode: 0o755 });

async function launch(home, args, env) {
  const child = spawn(built('plimsoll'), ['launch', ...args], {
    env: { ...process.env, PATH: programs, HOME: home, PLIMSOLL_HOME: home, ...env },
  });
  const [printed, told, [status]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'exit'),
  ]);
  return { status, told, ...(printed && JSON.parse(printed)) };
}

test('with no server, one is started for the agent alone, and ends with it', async () => {
  const [home, folder] = [scratchFolder(), scratchFolder()];
  plimsoll(home, ['presets', 'save', 'Small', '--model', fixture('tiny-llama'), '--set', 'ctx-size=2048']);
  const flags = ['--preset', 'small', '--skip-check', '--folder', folder, '--', '-p', 'a b'];
  const run = await launch(home, ['claude', ...flags], {
    ANTHROPIC_API_KEY: 'mine',
    NO_PROXY: 'example.org',
  });
  assert.deepEqual(
    [run.status, run.statuses, run.folder, run.args?.slice(-2)],
    [7, [200, 401], folder, ['-p', 'a b']],
    run.told,
  );
  assert.deepEqual(
    [run.env.CLAUDE_CODE_MAX_CONTEXT_TOKENS, run.env.ANTHROPIC_API_KEY, run.env.NO_PROXY],
    ['40960', '', 'example.org,127.0.0.1'],
  );
  assert.match(run.told, /2,048 tokens, which is too small for Claude Code/);
  assert.ok(!run.args.join().includes(run.env.ANTHROPIC_AUTH_TOKEN));
  assert.match(readFileSync(path.join(home, 'presets/Small.toml'), 'utf8'), /2048/);
  await assert.rejects(fetch(run.env.ANTHROPIC_BASE_URL));
});

test('a running server is used, with its key and its context', async (t) => {
  const { url, home } = await serveTiny(
    t,
    { 'ctx-size': 49_152 },
    { flags: ['--skip-check', '--api-key', 'secret'] },
  );
  assert.match((await launch(home, ['claude'])).told, /needs its key/);
  const key = { PLIMSOLL_API_KEY: 'secret' };
  const { env, statuses } = await launch(home, ['claude'], key);
  assert.deepEqual(
    [env.ANTHROPIC_BASE_URL, env.CLAUDE_CODE_MAX_CONTEXT_TOKENS, statuses[0]],
    [url, '49152', 200],
  );
  for (const agent of ['claude', 'codex', 'opencode']) {
    const {
      arguments: args,
      environment,
      starts_server,
    } = await launch(home, [agent, '--print', '--json'], key);
    const shown = JSON.stringify([args, environment]);
    assert.ok(
      !starts_server &&
        !shown.includes('secret') &&
        [url, '49152', 'tiny-llama'].every((it) => shown.includes(it)),
      shown,
    );
  }
});

test('what stops a launch is named, with its fix', async (t) => {
  const { home } = await serveTiny(t);
  assert.match(
    (await launch(home, ['claude'])).told,
    /needs a context of 40,960 tokens.*has 2,048[^]*--set ctx-size=40960/,
  );
  assert.match((await launch(home, ['claude', '--model', fixture('smol-135m')])).told, /trained for 8,192/);
  assert.match((await launch(home, ['codex'])).told, /npm install --global @openai\/codex/);
  assert.match((await launch(scratchFolder(), ['claude'])).told, /No model is chosen/);
});

test('a program that has taken the port of a dead server gets no key', async (t) => {
  const [home, heard] = [scratchFolder(), []];
  const other = createServer(
    (request, response) => (heard.push(request.headers), response.end('{"status": "ok"}')),
  );
  await once(other.listen(0, '127.0.0.1'), 'listening');
  t.after(() => other.close());
  mkdirSync(path.join(home, 'servers'));
  writeFileSync(path.join(home, 'servers/dead'), `http://127.0.0.1:${other.address().port}`);
  assert.match((await launch(home, ['claude'], { PLIMSOLL_API_KEY: 'secret' })).told, /No model is chosen/);
  assert.deepEqual(
    [heard.length, heard[0].authorization, readdirSync(path.join(home, 'servers'))],
    [1, undefined, []],
  );
});

test('the check for agents blames a model that cannot work for one, and a template with no place for tools', async () => {
  const check = async (...flags) => {
    const args = [
      'check',
      '--agents',
      '--json',
      '--model',
      fixture('tiny-llama'),
      '--set',
      'ctx-size=2048',
      '--set',
      'n-predict=200',
      ...flags,
    ];
    const child = spawn(built('plimsoll'), args, { env: { ...process.env, PLIMSOLL_HOME: scratchFolder() } });
    const [printed, [status]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
    const { is_ready, steps } = JSON.parse(printed).agents;
    assert.deepEqual([status, is_ready], [1, false]);
    return steps[0].fault;
  };
  const native = templateFile(FAMILIES['JSON in tags (Hermes, Qwen 3)'].source);
  assert.deepEqual(
    [await check('--set', `chat-template-file=${native}`), await check()],
    ['model', 'template'],
  );
});
