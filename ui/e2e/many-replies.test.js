// Several replies from one model at once, and a context that changes its size.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fixture } from '../../scripts/lib/programs.js';
import { open } from './harness.js';
import { freePort, until } from './processes.js';
import {
  REPLY,
  apply,
  ask,
  byId,
  chooseSetting,
  command,
  lastReply,
  lastReplyStats,
  sendMessage,
  skipCheck,
} from './steps.js';

const LLAMA = fixture('tiny-llama');
const ENDLESS = { 'ctx-size': 200_000, threads: 1, temp: 0, 'n-predict': 90_000, 'ignore-eos': true };

async function grows(window) {
  const length = async () => (await lastReply(window))?.length ?? 0;
  const before = await until('a reply', length);
  await until('the reply to grow', async () => (await length()) > before);
}

test('three chats reply at once, and each Stop ends its own reply', async (t) => {
  const { window } = await open(t, { args: [LLAMA], settings: ENDLESS });
  await skipCheck(window);
  for (const question of ['First', 'Second', 'Third']) {
    await window.click('[aria-label="New chat"]');
    await until('an empty chat', async () => (await window.texts(REPLY)).length === 0);
    await sendMessage(window, question);
    await grows(window);
  }
  await window.click('[aria-label="Stop the reply in First"]');
  await grows(window);
  await window.click(byId('stop'));
  await window.waitFor(byId('reply-ending'), 'Stopped');
  await window.click(byId('chat-title'), 'Second');
  await window.waitFor(byId('stop'));
  await grows(window);
  await window.click(byId('stop'));
  await window.waitFor(`${byId('engine-status')}[data-replying=false]`);
});

test("the dashboard maps clients' shared prefix, and the API view cancels one request of them", async (t) => {
  const { window } = await open(t, { args: [LLAMA], settings: ENDLESS });
  await skipCheck(window);
  const port = await freePort();
  await command(window, 'set_api', { settings: { is_on: true, port } });
  const gone = new AbortController();
  t.after(() => gone.abort());
  const [editor] = ['editor', 'agent'].map((name) =>
    fetch(`http://127.0.0.1:${port}/v1/chat/completions`, {
      method: 'POST',
      signal: gone.signal,
      headers: { 'user-agent': name },
      body: JSON.stringify({
        messages: [{ role: 'user', content: `${'tide '.repeat(120)}${name}` }],
        max_tokens: 90_000,
        ignore_eos: true,
      }),
    }).catch(() => null),
  );
  await window.click('nav button', 'Dashboard');
  for (const name of ['editor', 'agent'])
    await window.waitFor(`${byId('sequence')}[data-state=writing]`, name);
  assert.match((await window.texts(byId('cells-shared')))[0], /Shared 6\d\d/);

  await window.click('nav button', 'API');
  await window.waitFor(`${byId('open-request')}[data-stage=writing]`, 'editor');
  await window.click('[aria-label="Cancel the request of editor (API)"]');
  await window.waitFor(`${byId('request')}[data-status="499"]`, 'cancelled in the window');
  assert.match((await (await editor).json()).error.message, /cancelled in the window/);
  await until('one open request', async () => (await window.texts(byId('open-request'))).length === 1);
  await window.waitFor(`${byId('open-request')}[data-stage=writing]`, 'agent');
});

test('Apply gives a new context size to the same engine, which keeps what it has read', async (t) => {
  const settings = {
    'ctx-size': 1024,
    temp: 0,
    'n-predict': 8,
    'cache-disk': 0,
    'cache-ram': 0,
    'load-mode': 'mmap',
  };
  const { window } = await open(t, { args: [LLAMA], settings });
  await skipCheck(window);
  await ask(window, 'tide '.repeat(100));
  const engine = window.engineOf(LLAMA);
  await chooseSetting(window, 'ctx-size', '4096');
  await apply(window);
  await window.waitFor(byId('context-use'), '4,096');
  await ask(window, 'And then?');
  assert.equal(window.engineOf(LLAMA), engine);
  assert.ok((await lastReplyStats(window)).reused_tokens > 500);
});
