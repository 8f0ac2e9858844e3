import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { test } from 'node:test';
import { fixture } from '../../scripts/lib/programs.js';
import { open } from './harness.js';
import { until } from './processes.js';
import { byId, waitUntilReady } from './steps.js';

const LOG = [
  '[Info] (Process) srv load_model: loading model <img src=x>.gguf',
  "[Info] (Process) W llama_init_from_model: context type MTP requested but model doesn't contain MTP layers",
  '[Error] (Router) llama-server failed to start',
].join('\n');

async function explain(window, log) {
  await window.click('nav [aria-label=Log]');
  await window.click('[role=tab]', 'Explain a log');
  await window.waitFor(byId('pasted-log'));
  await window.run(
    `const box = document.querySelector(arguments[0]);
     box.value = arguments[1];
     box.dispatchEvent(new Event('input', { bubbles: true }));`,
    byId('pasted-log'),
    log,
  );
  await window.click(byId('explain'));
}

test("the engine's log is shown to its end, searched and reported", async (t) => {
  const { window } = await open(t, { args: [fixture('tiny-llama')] });
  await waitUntilReady(window);
  await window.click('nav [aria-label=Log]');
  await window.waitFor(byId('log-lines'), 'compute buffer');
  assert.ok(existsSync((await window.texts(byId('log-file')))[0]));
  await until('the end of the log', () =>
    window.run(
      `const { scrollTop, scrollHeight, clientHeight } = document.querySelector(arguments[0]);
       return scrollTop > 0 && scrollHeight - scrollTop - clientHeight < 2;`,
      byId('log-lines'),
    ),
  );

  const search = '[aria-label="Search the log"]';
  await window.type(search, 'buffer compute');
  await until('only matching lines', async () => {
    const [shown] = await window.texts(byId('log-lines'));
    return shown?.split('\n').every((line) => /compute/i.test(line) && /buffer/i.test(line));
  });
  await window.type(search, 'zzzz');
  await window.waitFor(byId('log-empty'), 'No line');

  const report = await window.run(
    "return window.__TAURI_INTERNALS__.invoke('call', { command: { name: 'bug_report', args: { failure: null } } })",
  );
  assert.match(report, /llama\.cpp b\d+[^]*CPU: [^]*tiny-llama[^]*It fits/);
});

test('a pasted log is explained in a small window that has no model', async (t) => {
  const { window } = await open(t, { size: '900x600' });
  await explain(window, LOG);
  await window.waitFor(`${byId('failure')}[data-code=mtp-missing]`);
  await window.waitFor(byId('settings-to-try'), 'spec-type=auto');
  assert.deepEqual(await window.texts(byId('fix')), []);
  await window.click(`${byId('failure')} button`, 'Technical details');
  await window.waitFor(byId('evidence'), '<img src=x>');

  await explain(window, 'main: model loaded\nsrv update_slots: all slots are idle');
  await window.waitFor(byId('no-failure'));

  await explain(window, 'llama_model_load: error loading model: the moon is full');
  await window.waitFor(`${byId('failure')}[data-code=unknown]`, 'the moon is full".');
});

test('the report on a pasted log has neither its chat nor the settings of this window', async (t) => {
  const { window } = await open(t, { settings: { 'ctx-size': 12_288 } });
  await explain(window, `Output: The heron\n[1] wades in\nA new program says: heron\n${LOG}`);
  await window.click(byId('copy-report'));
  await window.waitFor(byId('copy-report'), 'Copied');
  await window.type(byId('pasted-log'), '\uE009v\uE000');
  const report = await until('the report', async () =>
    (await window.texts(byId('pasted-log'))).find((text) => text.includes('mtp-missing')),
  );
  assert.match(report, /\| .*context type MTP requested but model doesn't contain MTP layers/);
  assert.doesNotMatch(report, /heron|wades|12288|Hardware/);
});
