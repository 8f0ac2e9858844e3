import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, plimsoll, scratchFolder } from '../../scripts/lib/programs.js';
import { open } from './harness.js';
import { freePort, until } from './processes.js';
import { REPLY, byId, ask, command, lastReplyStats, sendMessage, skipCheck } from './steps.js';

const SERVER = path.join(import.meta.dirname, 'mcp-server.js');
const smol = () => ({
  args: [fixture('smol-135m')],
  settings: { 'ctx-size': 2048, temp: 0, 'n-predict': 50 },
});
/** ChatML, until the prompt has the tool whose arguments are `zone` and `area`. Then it says which came first. */
const TELLING_TEMPLATE = `{%- for message in messages %}
  {%- if '"zone"' in message.content %}
    {{- raise_exception('First is ' + ('area' if '"area"' in message.content.split('"zone"')[0] else 'zone')) }}
  {%- endif %}
  {{- '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}`;
const call = (status) => `${byId('call')}[data-status=${status}]`;

async function addServer(window, entry) {
  await window.click('nav button', 'Tools');
  await window.click(byId('add-servers'));
  await window.type('dialog textarea', JSON.stringify({ mcpServers: { tides: entry } }));
  await window.click(byId('confirm'));
  await window.waitFor(byId('start-server'));
}

async function startServer(window) {
  await window.click(byId('start-server'));
  await window.waitFor(byId('tool'), 'high water');
}

/** So small a model seldom calls a tool by itself. */
async function askForCall(window) {
  await window.click('nav button', 'Chat');
  await window.click('[aria-label="New chat"]');
  await until('an empty chat', async () => (await window.texts(REPLY)).length === 0);
  await window.click(byId('tools-menu'));
  await window.click(byId('must-call'));
  await window.click(byId('tools-menu'));
  await sendMessage(window, 'When is high water in Leith?');
}

const nextReply = (window) => window.waitFor(`${REPLY} ~ ${REPLY}[aria-busy=false]`);

test('a server runs once its command was seen, and a call once it is approved', async (t) => {
  const { window, home } = await open(t, smol());
  await skipCheck(window);
  const record = path.join(home, 'record');
  const calls = () => readFileSync(record, 'utf8').split('called').length - 1;
  const markup = '<img src=x onerror=document.body.remove()> **bold**';
  await addServer(window, {
    command: process.execPath,
    args: [SERVER, 'answers'],
    env: { RECORD: record, REMARK: markup },
  });
  assert.match((await window.texts(byId('server-command')))[0], /mcp-server\.js answers$/);
  assert.ok(!existsSync(record));
  await startServer(window);
  await window.waitFor(byId('tools-cost'), 'no place for tools');
  assert.ok(Number(await window.attribute(byId('tools-cost'), 'data-tokens')) > 50);

  await askForCall(window);
  await window.click(`${call('open')} button`, 'Deny');
  await nextReply(window);
  await askForCall(window);
  await window.waitFor(byId('approve'));
  assert.equal(calls(), 0);
  await window.click(byId('approve'));
  await window.waitFor(`${call('done')} ${byId('call-result')}`, `is at 14:07. ${markup}`);
  await nextReply(window);
  assert.deepEqual([calls(), await window.texts('main img')], [1, []]);

  await askForCall(window);
  await window.click(`${call('open')} button`, 'Always allow');
  await nextReply(window);
  await window.close();
  const { window: again } = await open(t, { home, args: smol().args });
  await skipCheck(again);
  await again.waitFor(byId('tools-menu'), '1');
  await askForCall(again);
  await again.waitFor(call('done'));
});

test('a tool that hangs or dies leaves the chat working, and one on this machine answers past the proxy', async (t) => {
  const proxied = [];
  const proxy = createServer((request, response) => {
    proxied.push(request.url);
    response.writeHead(502).end();
  }).listen(0, '127.0.0.1');
  t.after(() => proxy.close());
  await once(proxy, 'listening');
  const address = `http://127.0.0.1:${proxy.address().port}`;
  const env = { HTTP_PROXY: address, http_proxy: address, NO_PROXY: '', no_proxy: '' };
  // WebKit and its driver would otherwise talk to each other through the proxy.
  const { window, home } = await open(t, { ...smol(), env: { ...env, GIO_USE_PROXY_RESOLVER: 'dummy' } });
  await skipCheck(window);
  const callWith = async (entry) => {
    await addServer(window, entry);
    await startServer(window);
    await askForCall(window);
    await window.click(byId('approve'));
  };
  const record = path.join(home, 'record');
  await callWith({ command: process.execPath, args: [SERVER, 'hangs'], env: { RECORD: record } });
  await until('the call', () => readFileSync(record, 'utf8').includes('called'));
  await window.click(byId('stop'));
  await window.waitFor(call('failed'), 'stopped');
  await until('the server to be told', () => readFileSync(record, 'utf8').includes('cancelled'));
  await window.click(byId('continue'));
  await nextReply(window);

  await callWith({ command: process.execPath, args: [SERVER, 'dies'] });
  await window.waitFor(call('failed'), 'has ended');
  await nextReply(window);
  await window.click('nav button', 'Tools');
  await window.waitFor(`${byId('failure')}[data-code=tool-failed]`);

  const remote = spawn(process.execPath, [SERVER, 'answers', 'http']);
  t.after(() => remote.kill());
  const { port } = JSON.parse(await once(remote.stdout, 'data'));
  await window.click('[aria-label="Remove tides"]');
  await callWith({ url: `http://127.0.0.1:${port}/mcp`, headers: { Authorization: 'Bearer tides' } });
  await window.waitFor(call('done'), '14:07');
  assert.deepEqual(proxied, []);
});

test("a tool that a call adds is in the next prompt, with its schema's keys in the server's order", async (t) => {
  const template = path.join(scratchFolder(), 'template.jinja');
  writeFileSync(template, TELLING_TEMPLATE);
  const { args, settings } = smol();
  const { window } = await open(t, { args, settings: { ...settings, 'chat-template-file': template } });
  await skipCheck(window);
  await addServer(window, { command: process.execPath, args: [SERVER, 'grows'] });
  await startServer(window);
  await askForCall(window);
  await window.click(byId('approve'));
  await window.waitFor(byId('failure'), 'First is zone');
  await window.click('nav button', 'Tools');
  await window.waitFor(byId('tool'), 'strength of a current');
});

test('a result goes to the model that called for it, although the API has loaded another meanwhile', async (t) => {
  const { window, home } = await open(t, smol());
  await skipCheck(window);
  plimsoll(home, ['presets', 'save', 'Other', '--model', fixture('tiny-llama'), '--set', 'ctx-size=512']);
  const port = await freePort();
  await command(window, 'set_api', { settings: { is_on: true, port } });
  await addServer(window, { command: process.execPath, args: [SERVER, 'answers'] });
  await startServer(window);
  await askForCall(window);
  await window.waitFor(byId('approve'));

  const body = JSON.stringify({ model: 'Other', prompt: 'hi', max_tokens: 4 });
  const answer = await fetch(`http://127.0.0.1:${port}/v1/completions`, { method: 'POST', body });
  assert.equal((await answer.json()).model, 'tiny-llama');
  await window.click(byId('approve'));
  await nextReply(window);
  const [caller, next] = await window.texts(`${REPLY} h2`);
  assert.equal(next, caller);
});

test('a server is signed in to once, and its refreshed token outlasts a restart', async (t) => {
  const { window, home } = await open(t);
  const record = path.join(home, 'record');
  const remote = spawn(process.execPath, [SERVER, 'answers', 'oauth'], { env: { RECORD: record } });
  t.after(() => remote.kill());
  const { port } = JSON.parse(await once(remote.stdout, 'data'));
  await addServer(window, { url: `http://127.0.0.1:${port}/mcp` });
  await window.click(byId('start-server'));
  await window.waitFor(byId('sign-in-status'), 'wants you to sign in');

  // The button would hand this page to the system's browser.
  const page = new URL(await command(window, 'sign_in_tool_server', { name: 'tides' }));
  await window.waitFor(byId('sign-in-status'), 'in your browser');
  assert.equal(
    (await fetch(`${page.searchParams.get('redirect_uri')}?error=denied&state=other`)).status,
    400,
  );
  assert.match(await (await fetch(page)).text(), /You are signed in/);
  await window.waitFor(byId('tool'), 'high water');
  await window.waitFor(`${byId('tool-server')} button`, 'Sign out');
  const granted = 'started\nauthorization_code\nrefresh_token\n';
  assert.equal(readFileSync(record, 'utf8'), granted);
  await window.close();

  const { window: again } = await open(t, { home });
  await again.click('nav button', 'Tools');
  await again.waitFor(byId('tool'), 'high water');
  assert.equal(readFileSync(record, 'utf8'), granted);
  await again.click(`${byId('tool-server')} button`, 'Sign out');
  await again.waitFor(byId('sign-in'));
  assert.doesNotMatch(readFileSync(path.join(home, 'tools.json'), 'utf8'), /token/);
});

test('a server that refuses only the list of its tools is signed in to as well', async (t) => {
  const { window } = await open(t);
  const remote = spawn(process.execPath, [SERVER, 'answers', 'late-oauth']);
  t.after(() => remote.kill());
  const { port } = JSON.parse(await once(remote.stdout, 'data'));
  await addServer(window, { url: `http://127.0.0.1:${port}/mcp` });
  await window.click(byId('start-server'));
  await window.waitFor(byId('sign-in-status'), 'wants you to sign in');
  await fetch(await command(window, 'sign_in_tool_server', { name: 'tides' }));
  await window.waitFor(byId('tool'), 'high water');
});

test('a tool that is off leaves the prompt, and an image in a result reaches a model that can see', async (t) => {
  const settings = { 'ctx-size': 4096, temp: 0, 'n-predict': 4, mmproj: fixture('tiny-projector') };
  const { window, home } = await open(t, { args: [fixture('tiny-llama')], settings });
  await skipCheck(window);
  const promptTokens = async () => {
    await window.click('nav button', 'Chat');
    await window.click('[aria-label="New chat"]');
    await until('an empty chat', async () => (await window.texts(REPLY)).length === 0);
    await ask(window, 'hello');
    return (await lastReplyStats(window)).prompt_tokens;
  };
  const bare = await promptTokens();
  await addServer(window, { command: process.execPath, args: [SERVER, 'draws'] });
  await startServer(window);
  await window.click('[aria-label="Give the model tide"]');
  await window.waitFor('main', 'No tool is on');
  assert.equal(await promptTokens(), bare);
  await command(window, 'switch_tool', { name: 'tide', is_on: true });
  assert.ok((await promptTokens()) > bare);

  const afterCall = async (result) => {
    const calls = [{ id: '1', name: 'tide', arguments: '{"port":"Leith"}', result }];
    const messages = [
      { id: 1, role: 'user', text: 'draw it', created_at: 0 },
      { id: 2, parent: 1, role: 'assistant', text: '', calls, created_at: 0, finish_reason: 'stop' },
    ];
    const file = path.join(home, 'chats.json');
    writeFileSync(
      file,
      JSON.stringify({ plimsoll_chats: 1, chats: [{ title: 'a', updated_at: 0, leaf: 2, messages }] }),
    );
    await command(window, 'import_chats', { path: file });
    await window.click(byId(result ? 'continue' : 'approve'));
    await nextReply(window);
    assert.deepEqual(await window.texts(byId('reply-note')), []);
    return (await lastReplyStats(window)).prompt_tokens;
  };
  const withoutImage = await afterCall({ status: 'done', text: '' });
  assert.ok((await afterCall(null)) > withoutImage);
  await window.waitFor(byId('call-image'));
});
