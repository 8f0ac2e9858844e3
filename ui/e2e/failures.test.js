import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fixture, scratchFolder } from '../../scripts/lib/programs.js';
import { open } from './harness.js';
import { endAll, processInfo, until } from './processes.js';
import {
  REPLY,
  apply,
  ask,
  byId,
  chooseSetting,
  confirmDialog,
  lastReply,
  lastReplyStats,
  sendMessage,
  skipCheck,
  waitUntilChecked,
  waitUntilReady,
} from './steps.js';

const failure = (code) => `${byId('failure')}[data-code=${code}]`;

async function startEndlessReply(t) {
  const opened = await open(t, { args: [fixture('smol-135m')] });
  await skipCheck(opened.window);
  await chooseSetting(opened.window, 'ignore-eos', true);
  await sendMessage(opened.window, 'Tell me a story.');
  await until('some text', async () => (await lastReply(opened.window)).length > 40);
  return opened;
}

async function assertItChats(window) {
  await waitUntilReady(window);
  await chooseSetting(window, 'n-predict', 12);
  await ask(window, 'Go on.');
  assert.equal((await lastReplyStats(window)).generated_tokens, 12);
}

async function serve(t, handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test('the engine is killed in mid-reply, and its card continues the same reply', async (t) => {
  const { window } = await startEndlessReply(t);
  await window.type(byId('composer'), 'Not sent yet');
  const start = (await lastReply(window)).slice(0, 20);
  process.kill(window.pidOf('plimsoll-engine'), 'SIGKILL');

  await window.waitFor(failure('engine-crashed'), 'SIGKILL');
  assert.equal((await window.texts(byId('failure'))).length, 1);
  await window.click(`${byId('failure')} button`, 'Technical details');
  assert.notEqual((await window.texts(byId('evidence')))[0] ?? '', '');
  assert.ok((await lastReply(window)).startsWith(start));

  for (const button of [byId('reload'), byId('continue')]) {
    const kept = await lastReply(window);
    await window.click(button, 'ontinue');
    await until('more text', async () => (await lastReply(window)).length > kept.length + 10);
    await window.click(byId('stop'));
    await window.waitFor(byId('reply-ending'), 'Stopped');
    assert.ok((await lastReply(window)).startsWith(start));
  }
  assert.equal((await window.texts(REPLY)).length, 1);
  assert.deepEqual(await window.texts(`${byId('version')}, ${byId('failure')}`), []);
  assert.deepEqual(await window.texts(byId('composer')), ['Not sent yet']);
  await assertItChats(window);
});

test('the engine freezes in mid-reply: Stop does not wait for it, and its card restarts it', async (t) => {
  const { window } = await startEndlessReply(t);
  const engine = window.pidOf('plimsoll-engine');
  process.kill(engine, 'SIGSTOP');
  await window.click(byId('stop'));
  await window.waitFor(byId('reply-ending'), 'Stopped');
  assert.deepEqual(await window.texts(byId('failure')), [], 'the reply ends before the stall is found');

  await window.click(`${failure('engine-stalled')} ${byId('reload')}`);
  await assertItChats(window);
  assert.equal(processInfo(engine), undefined);
});

test('a failed Apply goes back to the settings that worked, and the form keeps the change', async (t) => {
  const template = path.join(scratchFolder(), 'broken.jinja');
  writeFileSync(template, '{% for m in messages %}{{ m.content }');
  const { window } = await open(t, { args: [fixture('tiny-llama')] });
  await waitUntilChecked(window);
  await chooseSetting(window, 'ignore-eos', true);
  await chooseSetting(window, 'chat-template-file', template);
  await window.click(byId('apply'));
  await window.waitFor(failure('template-error'));
  await assertItChats(window);
  await window.waitFor('footer [role=status]', '1 change to apply');
});

test('the app is killed in mid-reply: even a frozen engine goes with it, and the partial reply stays', async (t) => {
  const { window, home } = await startEndlessReply(t);
  // Longer than the time between saves.
  await sleep(2000);
  const start = (await lastReply(window)).slice(0, 20);
  const [engine, ...webview] = [window.pidOf('plimsoll-engine'), ...window.processes().map(({ pid }) => pid)];
  t.after(() => endAll(webview));
  process.kill(engine, 'SIGSTOP');
  process.kill(window.pidOf('plimsoll-desktop'), 'SIGKILL');
  await until('the engine to end', () => !processInfo(engine), { seconds: 20 });

  const { window: again } = await open(t, { home });
  await again.waitFor(byId('reply-ending'), 'Interrupted');
  assert.ok((await lastReply(again)).startsWith(start));
});

test('a prompt that is too long is refused whole, and its fix answers it', async (t) => {
  const { window } = await open(t, { args: [fixture('tiny-llama')] });
  await waitUntilReady(window);
  await chooseSetting(window, 'n-predict', 10);
  await chooseSetting(window, 'ctx-size', 256);
  await apply(window);
  await ask(window, 'word '.repeat(60));
  await window.click(`${failure('context-full')} ${byId('fix')}`);
  assert.ok((await lastReplyStats(window)).prompt_tokens > 300);
});

test('a file that is no model is named for what it is', async (t) => {
  const file = path.join(scratchFolder(), '<img src=x>.gguf');
  writeFileSync(file, '<!DOCTYPE html><title>Sign in</title>');
  const { window } = await open(t, { args: [file] });
  await window.waitFor(failure('model-not-gguf'), '<img src=x>.gguf');
  await window.waitFor(byId('welcome'));
});

test('the starter download shows its failure, is tried again, shows its progress and can be cancelled', async (t) => {
  let isThere = false;
  const hub = await serve(t, (_, response) => {
    if (!isThere) return response.writeHead(404).end();
    const drip = setInterval(() => response.write(Buffer.alloc(1 << 20)), 100);
    response.writeHead(200, { 'content-length': 386_404_992 }).on('close', () => clearInterval(drip));
  });
  const { window } = await open(t, { env: { HF_ENDPOINT: hub, NO_PROXY: '127.0.0.1' } });
  await window.click(byId('get-starter'));
  const starter = `${byId('welcome')} ${byId('queued')}`;
  await window.waitFor(`${starter} ${failure('download-failed')}`);
  isThere = true;
  await window.click(`${starter} button`, 'Try again');
  await window.waitFor(`${starter}[data-status=running]`, 'MiB/s');
  await window.click(`${starter} [aria-label^=Cancel]`);
  await confirmDialog(window);
  await window.waitFor(byId('get-starter'));
  assert.deepEqual(await window.texts(byId('failure')), []);
});

test('the page can reach neither the network nor any command but its own', async (t) => {
  const requests = [];
  const url = await serve(t, (request, response) => response.end(String(requests.push(request.url))));
  const { window } = await open(t);
  const outcomes = await window.run(
    `const { invoke } = window.__TAURI_INTERNALS__;
     const image = new Promise((onload, onerror) => Object.assign(new Image(), { onload, onerror, src: arguments[0] }));
     return Promise.allSettled([
       invoke('call', { command: { name: 'stop', args: {} } }),
       image,
       fetch(arguments[0], { mode: 'no-cors' }),
       invoke('plugin:app|version'),
       invoke('open_link', { url: 'file:///no/such/file' }),
     ]).then((all) => all.map(({ status }) => status));`,
    url,
  );
  assert.deepEqual(outcomes, ['fulfilled', 'rejected', 'rejected', 'rejected', 'rejected']);
  assert.deepEqual(requests, []);
});
