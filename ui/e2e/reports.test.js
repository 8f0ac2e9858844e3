// Four public bug reports, each from the reporter's settings to a working chat, on stand-ins for their model and device.

import assert from 'node:assert/strict';
import { copyFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, scratchFolder } from '../../scripts/lib/programs.js';
import { startRpcServer } from '../../scripts/lib/rpc-server.js';
import { serve } from '../../scripts/lib/serve.js';
import { built } from '../../scripts/lib/shell.js';
import { open } from './harness.js';
import { until } from './processes.js';
import {
  CHECK,
  CHECK_PATIENCE,
  ask,
  byId,
  command,
  confirmDialog,
  lastReplyStats,
  pasteCommand,
  waitUntilChecked,
} from './steps.js';

const LD_PRELOAD = built('examples/libengine_faults.so');

const card = (code) => `${byId('failure')}[data-code=${code}]`;

async function startWith(t, flags, env) {
  const opened = await open(t, { env });
  await pasteCommand(opened.window, `llama-server ${flags}`);
  assert.deepEqual(await opened.window.texts('[data-outcome=unknown], [data-outcome=invalid]'), []);
  return opened;
}

async function replyTo(window, text) {
  assert.notEqual(await ask(window, text), '');
  assert.deepEqual(await window.texts(byId('failure')), []);
  return lastReplyStats(window);
}

test('llama.cpp #23244: a fit that left out MTP, and ran out of memory on "say hi"', async (t) => {
  // The card shrinks with the model, so that it limits the context. The kernel refuses any use of the margin.
  const [margin, room] = [2048, 450];
  const server = await startRpcServer({ limitMib: room });
  t.after(server.stop);
  const settings = {
    'spec-type': 'draft-mtp',
    'spec-draft-n-max': 2,
    'cache-type-k': 'q8_0',
    'cache-type-v': 'q8_0',
    'ctx-size': 'max',
    'fit-ctx': 76_800,
    'fit-target': margin,
    rpc: server.endpoint,
    'memory-budget': `RPC0:${margin + room}`,
    'n-predict': 40,
    temp: 0,
  };
  const { window } = await open(t, { args: [fixture('tiny-hybrid-mtp')], settings });
  assert.notEqual(await waitUntilChecked(window), 'failed');
  const context = Number(await window.attribute(byId('plan-verdict'), 'data-context'));
  assert.ok(76_800 <= context && context < 262_144, `${context}`);
  const onCard = (part) => window.attribute(`[data-gpu=true] ${byId(`part-${part}`)}`, 'data-bytes');
  assert.ok(Number(await onCard('draft')) > Number(await onCard('cache')));
  assert.ok((await replyTo(window, 'say hi')).accepted_tokens > 0);
});

test('llama.cpp #27612: a backend that loses the first tools of a coding agent', async (t) => {
  const model = fixture('smol-135m');
  const tool = (name) => ({
    type: 'function',
    function: {
      name,
      description: `Reports the ${name} at a port.`,
      parameters: { type: 'object', properties: { port: { type: 'string' } } },
    },
  });
  const tools = ['tide', 'wind', 'fog', 'depth', 'berth', 'pilot', 'fuel', 'tug', 'crane', 'current'].map(
    tool,
  );
  const body = JSON.stringify({
    tools,
    temperature: 0,
    max_tokens: 20,
    messages: [{ role: 'user', content: 'Name your first tool.' }],
  });
  const askAgent = async (url) =>
    (await fetch(`${url}/v1/chat/completions`, { method: 'POST', body })).json();

  // The reporter's micro-batch was 512. Halving it and the prompt keeps this short.
  const { window } = await startWith(t, `-m ${model} -c 768 -ub 256 --jinja -n 20 --temp 0`, { LD_PRELOAD });
  await confirmDialog(window);
  await command(window, 'set_api', { settings: { is_on: true, port: 0 } });
  await window.click('nav button', 'API');
  const url = await until('the API', () => window.attribute('#api-on', 'data-url'));
  assert.equal((await askAgent(url)).error.code, 'wrong-output');
  await until('a card', () => window.attribute(card('wrong-output'), 'data-code'), CHECK_PATIENCE);
  await window.waitFor(CHECK, 'Failed');
  await window.click(`${card('wrong-output')} ${byId('fix')}`);
  assert.equal(await waitUntilChecked(window), 'verified');

  const sound = await serve({ model, 'ctx-size': 768, 'batch-size': 256, 'ubatch-size': 256 });
  t.after(sound.stop);
  const [answer, expected] = [await askAgent(url), await askAgent(sound.url)];
  assert.ok(answer.usage.prompt_tokens > 256, JSON.stringify(answer));
  assert.equal(answer.choices[0].message.content, expected.choices[0].message.content);
  await window.click('nav button', 'Chat');
  assert.match(await ask(window, 'What is the capital of France?'), /Paris/);
});

test('lemonade #3663: MTP asked of a Gemma 4 file that has no such layers', async (t) => {
  const folder = scratchFolder();
  const model = path.join(folder, 'gemma.gguf');
  copyFileSync(fixture('tiny-swa-moe'), model);
  copyFileSync(fixture('tiny-assistant'), path.join(folder, 'mtp-gemma.gguf'));
  const { window } = await startWith(t, `-m ${model} --spec-type draft-mtp -n 40 --temp 0`);
  await window.waitFor(byId('import-plan'), 'no MTP layers');
  await confirmDialog(window);
  await window.waitFor(card('mtp-missing'), 'no MTP layers');
  assert.equal(
    await window.attribute(byId('engine-status'), 'data-status'),
    'off',
    'it is refused before a load',
  );
  await window.click(`${card('mtp-missing')} ${byId('fix')}`, 'Draft with mtp-gemma.gguf');
  await waitUntilChecked(window);
  assert.ok((await replyTo(window, 'Hello')).accepted_tokens > 0);
});

test('llama.cpp #24637: an EAGLE-3 head that ends the server from 1,500 tokens on', async (t) => {
  const flags = `-m ${fixture('tiny-swa-moe')} -md ${fixture('tiny-eagle3')} --spec-type draft-eagle3 -c 8192 -n 20`;
  const { window } = await startWith(t, flags, { LD_PRELOAD, CRASH_IN_DRAFTER: '1' });
  await confirmDialog(window);
  await window.waitFor(card('engine-crashed'), 'while drafting');
  await window.click(`${card('engine-crashed')} ${byId('fix')}`, 'Go on without the drafter');
  await waitUntilChecked(window);

  const first = await replyTo(window, 'word '.repeat(320));
  assert.ok(first.prompt_tokens > 1500);
  assert.ok((await replyTo(window, 'And then?')).reused_tokens >= first.prompt_tokens);
});
