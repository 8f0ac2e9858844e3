// Goes through every view, menu and dialog, with something to show in each.

import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fixture, scratchFolder } from '../../scripts/lib/programs.js';
import { open } from './harness.js';
import { REPOSITORY, startHub } from './hub.js';
import { until } from './processes.js';
import {
  CHECK,
  REPLY,
  ask,
  byId,
  command,
  confirmDialog,
  dialogToClose,
  pasteCommand,
  sendMessage,
  waitUntilChecked,
} from './steps.js';

const MARKDOWN = `# Tides

High water is at **14:07**; see [the tables](https://example.com) and \`tide()\`.

| Port | Height |
|---|---|
| Leith | $5.6$ m |

- [x] Check the chart

\`\`\`js
const tide = (hour) => Math.sin(hour / 2) + 'm'; // roughly
\`\`\``;

/** Calls `look(name, window)` at each stop. */
export async function tour(t, { env, size }, look) {
  const folder = scratchFolder();
  const model = path.join(folder, 'tiny-llama.gguf');
  copyFileSync(fixture('tiny-llama'), model);
  writeFileSync(path.join(folder, 'notes.txt'), 'Spring tides follow the full moon.');
  writeFileSync(path.join(folder, 'log.txt'), 'the tide rose and fell again.\n\n'.repeat(200));
  const hub = await startHub(t, { 'tiny-Q8_0.gguf': readFileSync(model) });
  hub.faults.push('stall');
  const { window } = await open(t, { size, env: { ...env, HF_ENDPOINT: hub.endpoint, HOME: folder } });

  const view = (name) => window.click(`nav [aria-label=${name}]`);
  async function stop(name, selector, text) {
    await window.waitFor(selector, text);
    await look(name, window);
  }
  async function menu(name, button, selector) {
    await window.click(button);
    await stop(name, selector);
    await window.click(button);
  }
  async function dialog(name, selector = 'dialog') {
    await stop(name, selector);
    await window.click('dialog .row:last-child > .button:first-child:not(.primary)');
    await dialogToClose(window);
  }

  await stop('welcome', byId('suggestions'));
  for (const name of ['Models', 'Plan', 'Tune', 'Tools']) {
    await view(name);
    await stop(`${name} with no model`, 'h1', name);
  }
  await view('Chat');
  await pasteCommand(window, `llama-server -m ${model} -c 200000 -t 1 -n 12 --temp 0 --port 80 --frobnicate`);
  await stop('import', byId('plan-table'));
  await confirmDialog(window);
  await window.waitFor(byId('preset-name'), 'tiny');
  await command(window, 'apply_fix', {
    set: { 'memory-budget': 'CPU:1300', 'ctx-size': 250_000 },
    retry: null,
  });
  await stop('a load that does not fit', `${byId('failure')} ${byId('fix')}`);
  await command(window, 'apply_fix', { set: { 'memory-budget': 'CPU:4000', 'ctx-size': 1024 }, retry: null });
  await window.waitFor(byId('context-use'), '1,024');
  await waitUntilChecked(window);
  await stop('new chat', 'h1', 'New chat');

  await ask(window, 'When is high water?');
  await command(window, 'edit_reply', {
    message: Number(await window.attribute(REPLY, 'data-id')),
    text: MARKDOWN,
  });
  await command(window, 'attach_file', { path: path.join(folder, 'notes.txt') });
  await window.waitFor('.hljs-keyword');
  await stop('chat', byId('attachment-cost'));
  await menu('check', CHECK, byId('check-step'));
  await menu('model menu', byId('model-menu'), '.menu-item');
  await menu('preset menu', byId('preset-menu'), byId('preset'));
  await window.click(byId('system-prompt'));
  await dialog('system prompt');
  await window.click(byId('preset-menu'));
  await window.click(byId('export'));
  await dialog('export', 'dialog textarea');
  await command(window, 'duplicate_preset', { name: (await window.texts(byId('preset-name')))[0] });
  await window.click('[aria-label="Compare two presets"]');
  await stop('compare', 'dialog select');
  await confirmDialog(window);
  await stop('comparison', `${byId('comparison')} .card + .card button`, 'Keep this one');
  await window.click('button', 'End the comparison');

  const wasHidden = (await window.texts(byId('settings'))).length === 0;
  if (wasHidden) await window.click('header [aria-label=Settings]');
  await window.run(
    'document.querySelectorAll("aside [aria-expanded=false]").forEach((fold) => fold.click())',
  );
  await stop('settings', '[data-key=seed]');
  if (wasHidden) await window.click('header [aria-label=Settings]');

  await view('Plan');
  await stop('Plan', '[data-chart=context] svg');
  await view('Dashboard');
  await stop('Dashboard', `${byId('chart')} svg`);
  await view('Models');
  await window.click(`${byId('library-model')} [aria-expanded]`);
  await stop('Models', byId('fit'), 'Fits');
  await window.click('[role=tab]', 'Folders');
  await stop('folders', 'button', 'Add a folder');
  await window.click('[role=tab]', 'Download');
  await stop('download', byId('suggestions'));
  await window.type('[aria-label="Search Hugging Face"]', REPOSITORY);
  await window.click('form button', 'Search');
  await window.waitFor(byId('variant'), 'Fits');
  await window.click(`${byId('variant')} button`);
  await stop('downloading', byId('queued'));

  await view('Tools');
  await window.click(byId('add-servers'));
  const server = {
    command: process.execPath,
    args: [path.join(import.meta.dirname, 'mcp-server.js'), 'answers'],
    env: { RECORD: path.join(folder, 'record') },
  };
  await window.type('dialog textarea', JSON.stringify({ mcpServers: { tides: server } }));
  await stop('add servers', 'dialog');
  await confirmDialog(window);
  await window.click(byId('start-server'));
  await stop('Tools', byId('tools-cost'));

  await view('API');
  await command(window, 'set_api', { settings: { is_on: true, port: 0 } });
  const url = await until('the API', () => window.attribute('#api-on', 'data-url'));
  await fetch(`${url}/v1/completions`, { method: 'POST', body: '{"prompt": "Hello", "max_tokens": 12}' });
  await fetch(`${url}/v1/completions`, { method: 'POST', body: '{' });
  await stop('API', `${byId('request')}[data-status="400"]`);
  const busy = new AbortController();
  const endless = {
    messages: [{ role: 'user', content: 'When is high water? '.repeat(9) }],
    ignore_eos: true,
    max_tokens: 200,
  };
  async function keepAsking(client) {
    const options = {
      method: 'POST',
      signal: busy.signal,
      headers: { 'user-agent': client },
      body: JSON.stringify(endless),
    };
    while (!busy.signal.aborted)
      await fetch(`${url}/v1/chat/completions`, options).then(
        (answer) => answer.text(),
        () => null,
      );
  }
  const clients = ['editor', 'agent', 'indexer'].map(keepAsking);
  await stop('open requests', byId('open-request'));
  await view('Dashboard');
  await stop('cache map', byId('sequence'), 'shared');
  busy.abort();
  await Promise.allSettled(clients);

  for (const name of ['tiny-swa', 'tiny-embedder', 'tiny-hybrid'])
    copyFileSync(fixture(name), path.join(folder, `${name}.gguf`));
  await command(window, 'add_folder', { path: folder });
  await view('Models');
  await window.click('[role=tab]', 'On this computer');
  await window.waitFor(byId('library-model'), 'tiny-hybrid');
  assert.deepEqual(await window.texts(`[data-name=tiny-embedder] ${byId('fit')}`), []);
  const doomed = { model: path.join(folder, 'tiny-hybrid.gguf'), 'load-mode': 'mmap' };
  await command(window, 'save_imported', { name: 'Editor', settings: doomed, replace: false });
  for (const model of ['tiny-swa', 'tiny-embedder', 'Editor']) {
    const [route, text] = model === 'tiny-embedder' ? ['embeddings', 'input'] : ['completions', 'prompt'];
    const body = JSON.stringify({ model, [text]: 'Hello', ...(text === 'prompt' && { max_tokens: 4 }) });
    await (await fetch(`${url}/v1/${route}`, { method: 'POST', body })).text();
  }
  process.kill(window.engineOf(doomed.model), 'SIGKILL');
  await window.click('[role=tab]', 'Loaded');
  await window.click('[aria-label="Pin tiny-embedder"]');
  await stop('loaded models', `${byId('loaded-model')} ${byId('failure')}`);
  await menu('model menu with several', byId('model-menu'), byId('loaded-choice'));

  await view('Log');
  await stop('Log', byId('log-lines'));
  await window.click('[role=tab]', 'Explain');
  await window.type(byId('pasted-log'), 'cudaMalloc failed: out of memory');
  await window.click(byId('explain'));
  await stop('explain', byId('failure'));
  await view('Preferences');
  await stop('Preferences', '#zoom');
  await window.click('button', 'Show the list');
  await dialog('shortcuts');

  await view('Chat');
  await sendMessage(window, 'word '.repeat(250));
  await stop('a full context', `${byId('failure')}[data-code=context-full]`);

  await window.click('[aria-label="New chat"]');
  await window.waitFor('h1', 'New chat');
  await command(window, 'attach_file', { path: path.join(folder, 'log.txt') });
  await stop('a long file', byId('searched'));
  await window.click(byId('read-all'));
  await dialog('read all of it', byId('reading-estimate'));
  await ask(window, 'tide');
  await stop('sources', byId('source'));
  await window.click(byId('source'));
  await stop('a passage', byId('passage'));
  await window.click('dialog button', 'Close');
  await window.click('[aria-label="New project"]');
  await window.type(byId('project-name'), 'Harbour');
  await stop('new project', 'dialog');
  await confirmDialog(window);
  await stop('project', byId('project-page'));

  await view('Tune');
  await window.click(byId('start-tune'));
  await stop('tuning', `${byId('candidate')}[data-status=measured]`);
  await window.click(byId('cancel-tune'));
  await stop('Tune', byId('tune-summary'));
}
