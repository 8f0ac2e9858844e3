// Long files, projects, summaries and adapters.

import assert from 'node:assert/strict';
import { copyFileSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, scratchFolder } from '../../scripts/lib/programs.js';
import { logPage, pdf } from '../../scripts/lib/sample-files.js';
import { ENTER } from './driver.js';
import { open } from './harness.js';
import { until } from './processes.js';
import {
  REPLY,
  apply,
  ask,
  byId,
  command,
  confirmDialog,
  lastReplyStats,
  paste,
  skipCheck,
  waitUntilChecked,
} from './steps.js';

const tiny = (settings) => ({
  args: [fixture('tiny-llama')],
  settings: { 'ctx-size': 4096, temp: 0, 'n-predict': 20, ...settings },
});
const filesIn = (home, folder) =>
  existsSync(path.join(home, folder)) ? readdirSync(path.join(home, folder)) : [];
const gone = (window, selector) =>
  until(`no ${selector}`, async () => (await window.texts(selector)).length === 0);

function write(home, name, content) {
  mkdirSync(path.dirname(path.join(home, name)), { recursive: true });
  writeFileSync(path.join(home, name), content);
  return path.join(home, name);
}

/** Unlike `ask`, it also works in a chat of more replies than are on the page. */
async function say(window, text) {
  const last = () => window.attribute(`${REPLY}:last-of-type`, 'data-id');
  const before = await last();
  await paste(window, byId('composer'), text);
  await window.click(byId('send'));
  await until('a reply to start', async () => (await last()) !== before);
  await window.waitFor(`${REPLY}:last-of-type[aria-busy=false]`);
}

// DOCUMENTS_MODEL names another model to answer.
test('one fact in a PDF of 300 pages is answered in 4,096 tokens, with its page', async (t) => {
  const model = process.env.DOCUMENTS_MODEL ?? fixture('smol-360m');
  const { window, home } = await open(t, { ...tiny({ 'n-predict': 30 }), args: [model] });
  await skipCheck(window);
  const fact = 'The keeper of the lighthouse is called Morag Sinclair. <img src=x onerror=alert(1)>';
  const pages = Array.from({ length: 300 }, (_, index) => `${logPage(index)}\n${index === 216 ? fact : ''}`);
  await command(window, 'attach_file', { path: write(home, 'log.pdf', pdf(...pages)) });
  await window.waitFor(byId('attachment-searched'));
  await window.waitFor(byId('searched'), 'passages that best match');

  assert.match(await ask(window, 'What is the keeper of the lighthouse called?'), /Morag Sinclair/);
  assert.equal((await window.texts(byId('source')))[0].trim(), 'log.pdf, page 217');
  await window.click(byId('source'));
  await window.waitFor(byId('passage'), fact);
  assert.deepEqual(await window.texts('main img'), []);
  await window.click('dialog button', 'Close');

  assert.notDeepEqual(filesIn(home, 'indexes'), []);
  await window.click('[aria-label="Delete chat"]');
  await until('the index to go', () => filesIn(home, 'indexes').length === 0);
});

test('indexing can be cancelled and resumed, and a file is read from end to end after its time was shown', async (t) => {
  const home = scratchFolder();
  copyFileSync(fixture('mini-lm'), write(home, 'models/mini.gguf', ''));
  const { window } = await open(t, { ...tiny({ 'ctx-size': 1024 }), args: [fixture('smol-135m')], home });
  await skipCheck(window);
  const log = (count) => Array.from({ length: count }, (_, index) => logPage(index)).join('\f');
  await command(window, 'attach_file', { path: write(home, 'years.txt', log(3000)) });
  await window.click(`${byId('indexing')}[data-kind=indexing-meaning] button`, 'Cancel');
  await window.click(`${byId('indexing-stopped')} button`, 'Resume');
  await window.waitFor(`${byId('indexing')}[data-kind=indexing-meaning]`);
  await window.click('[aria-label="Remove years.txt"]');
  await until('the index to go', () => filesIn(home, 'indexes').length === 0);

  await command(window, 'attach_file', { path: write(home, 'days.txt', log(2)) });
  await window.waitFor(byId('searched'), 'and their meaning');
  await gone(window, byId('indexing'));
  await window.click(byId('read-all'));
  await window.waitFor(byId('reading-estimate'), 'should take up to');
  await confirmDialog(window);
  await window.waitFor(`${REPLY}[aria-busy=false] ${byId('reply-stats')}`);
  assert.ok((await window.texts(`[aria-label="Notes given"] ${byId('source')}`)).length >= 2);
});

test("a project's second chat reuses its opening after a restart, even with its first chat deleted", async (t) => {
  const { window, home } = await open(t, tiny({ 'ctx-size': 16384 }));
  await waitUntilChecked(window);
  await window.click('[aria-label="New project"]');
  await window.type(byId('project-name'), 'Harbour');
  await confirmDialog(window);
  await window.waitFor(byId('project-page'), 'no files yet');
  const file = write(home, 'files/log.txt', logPage(1, 80));
  const project = {
    id: 1,
    name: 'Harbour',
    preset: null,
    instructions: 'be brief',
    paths: [path.dirname(file)],
  };
  await command(window, 'save_project', { project });
  await window.waitFor(byId('project-files'), 'reads all of the text');
  const contexts = () => filesIn(home, 'contexts').filter((name) => name.endsWith('.context'));
  await until('the opening to be saved', () => contexts().some((name) => name.includes('.-1.')));
  await ask(window, 'first');
  await window.click('[aria-label="Delete chat"]');
  await gone(window, byId('chat-title'));
  await window.close();

  const { window: again } = await open(t, { home, args: tiny().args });
  await waitUntilChecked(again);
  await command(again, 'set_read_ahead', { is_on: false });
  await again.click(byId('project'));
  await ask(again, 'second');
  const { prompt_tokens, reused_tokens } = await lastReplyStats(again);
  t.diagnostic(`${reused_tokens} of ${prompt_tokens} tokens were reused`);
  assert.ok(prompt_tokens > 5000 && reused_tokens / prompt_tokens > 0.95);

  writeFileSync(file, `${logPage(2, 400)}\nThe pilot is called Ewan.`);
  await ask(again, 'who is the pilot');
  await again.click(byId('source'));
  await again.waitFor(byId('passage'), 'Ewan');
  await again.click('dialog button', 'Close');

  await again.click(byId('project'));
  await again.waitFor(byId('project-chat'), 'second');
  await again.click('[aria-label="Delete project"]');
  await confirmDialog(again);
  await until('its index to go', () => filesIn(home, 'indexes').length === 0);
  await until('its opening to go', () => !contexts().some((name) => name.includes('.-1.')));
  await again.waitFor(byId('chat-title'), 'second');
});

test('a chat of five times the context goes on through summaries, and survives a kill in one', async (t) => {
  const settings = { 'ctx-size': 512, 'n-predict': 16, 'load-mode': 'mmap' };
  const first = await open(t, { ...tiny(settings), args: [fixture('smol-135m')] });
  let { window } = first;
  await skipCheck(window);
  const sent = [];
  const next = () => sent[sent.push(`Entry ${sent.length}: ${logPage(sent.length, 6)}`) - 1];
  await command(window, 'send', { text: next() });
  await window.waitFor(`${REPLY}[aria-busy=false]`);
  while ((await window.texts(byId('summarize'))).length === 0) await say(window, next());
  await window.click(byId('summarize'));
  await window.waitFor(byId('summary'));
  await window.waitFor(`${REPLY}:last-of-type[aria-busy=false] ${byId('reply-stats')}`);

  // The engine is stopped as soon as a summary has begun, so the kill cannot come too late.
  let isInSummary = false;
  while (!isInSummary) {
    const before = await window.attribute(`${REPLY}:last-of-type`, 'data-id');
    await command(window, 'send', { text: next() });
    const ended = `${REPLY}:last-of-type[aria-busy=false]:not([data-id="${before}"])`;
    const summarizing = `${byId('step')}[data-kind=summarizing]`;
    await until(
      'a summary or the end',
      async () => (await window.texts(`${summarizing}, ${ended}`)).length > 0,
      { every: 20 },
    );
    const engine = window.engineOf(fixture('smol-135m'));
    process.kill(engine, 'SIGSTOP');
    isInSummary = (await window.texts(summarizing)).length > 0;
    if (isInSummary) process.kill(window.pidOf('plimsoll-desktop'), 'SIGKILL');
    process.kill(engine, isInSummary ? 'SIGKILL' : 'SIGCONT');
  }
  await window.close();
  ({ window } = await open(t, { home: first.home, args: [fixture('smol-135m')] }));
  await skipCheck(window);
  await window.waitFor(byId('summary'));
  // Each entry has over 128 tokens.
  while (sent.length < 20) await say(window, next());
  assert.deepEqual(await window.texts(byId('failure')), []);
  assert.equal((await lastReplyStats(window)).generated_tokens > 0, true);
  const stored = await command(window, 'chat_as_markdown', { id: 1 });
  assert.deepEqual(
    sent.filter((text) => !stored.includes(text)),
    [],
  );

  const promptAfterRegenerating = async () => {
    const id = Number(await window.attribute(`${REPLY}:last-of-type`, 'data-id'));
    await command(window, 'regenerate', { message: id });
    await window.waitFor(`${REPLY}:last-of-type[aria-busy=false]:not([data-id="${id}"])`);
    return (await lastReplyStats(window)).prompt_tokens;
  };
  const editTo = async (text) => {
    await window.click('[aria-label="Edit the summary"]');
    await window.run(`document.querySelector('dialog textarea').select()`);
    await window.type('dialog textarea', text);
    await confirmDialog(window);
    await window.waitFor(byId('summary-text'), text);
    return promptAfterRegenerating();
  };
  assert.equal((await editTo('ships came and went')) - (await editTo('ships')), 3);
  await window.click('[aria-label="Undo the summary"]');
  await until(
    'the earlier summary',
    async () => (await window.texts(byId('summary-text')))[0]?.trim() !== 'ships',
  );
});

test('an adapter is offered for the model that it suits, and its scale changes with no reload', async (t) => {
  const home = scratchFolder();
  const [model, adapter] = ['tiny-llama', 'tiny-adapter'].map((name) =>
    write(home, `models/${name}.gguf`, ''),
  );
  copyFileSync(fixture('tiny-llama'), model);
  copyFileSync(fixture('tiny-adapter'), adapter);
  const { window } = await open(t, { ...tiny({ 'load-mode': 'mmap' }), args: [model], home });
  await skipCheck(window);
  const answer = async () => {
    await window.click('[aria-label="New chat"]');
    await gone(window, REPLY);
    return ask(window, 'tell me more about the tide in this harbour');
  };
  const base = await answer();
  await window.type('[aria-label="Search settings"]', '--lora-scaled');
  await window.click(byId('use-adapter'));
  await apply(window);
  await skipCheck(window);
  const engine = window.engineOf(model);
  assert.notEqual(await answer(), base);

  await window.type(`${byId('adapter')} input`, `0${ENTER}`);
  assert.equal(await answer(), base);
  assert.deepEqual([(await lastReplyStats(window)).reused_tokens, window.engineOf(model)], [0, engine]);
  await window.click('nav button', 'Models');
  await window.waitFor(byId('library-adapter'), 'It suits tiny-llama');
});
