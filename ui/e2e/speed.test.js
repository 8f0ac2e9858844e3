import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture } from '../../scripts/lib/programs.js';
import { open } from './harness.js';
import { processInfo, until } from './processes.js';
import { byId, sendMessage, skipCheck } from './steps.js';

/** Empty once the process has ended. */
function statusOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/status`, 'utf8');
  } catch {
    return '';
  }
}

test('the speed shows beside the fit, in the plan with its charts, and in the library', async (t) => {
  const model = fixture('smol-135m');
  const { window } = await open(t, { args: [model] });
  await skipCheck(window);
  await window.waitFor(byId('plan-writes'));
  assert.match((await window.texts(byId('plan-writes')))[0], /Writes [\d.]+ to [\d.]+ tok\/s/);
  await window.click('nav button', 'Plan');
  await window.waitFor(byId('plan-speed'), 'for 8,192 tokens');
  for (const chart of ['writing', 'reading']) await window.waitFor(`[data-chart=${chart}]`, 'At 8k');
  await window.click('nav button', 'Models');
  await window.waitFor(byId('fit'), 'tok/s');
});

test('the timing of the processor makes way for a reply', async (t) => {
  const model = fixture('smol-135m');
  const { window, home } = await open(t, {
    args: [model],
    settings: { 'load-mode': 'mmap', 'ignore-eos': true },
  });
  await skipCheck(window);
  // Only a kernel's made-up weights make the planning engine this large.
  const isTiming = ({ pid, name }) =>
    name === 'plimsoll-engine' &&
    pid !== window.engineOf(model) &&
    Number(/RssAnon:\s*(\d+)/.exec(statusOf(pid))?.[1]) > 150_000;
  const { pid } = await until('a timing', () => window.processes().find(isTiming), { every: 10 });
  process.kill(pid, 'SIGSTOP');
  await sendMessage(window, 'Tell me a story.');
  // With its question still open, the watchdog would end it as stalled. With none, it is ended as unused.
  await until('the planning engine to end', () => !processInfo(pid));
  await window.click(byId('stop'));
  await window.waitFor(byId('plan-writes'));
  const logs = path.join(home, 'logs');
  const logged = readdirSync(logs).map((name) => readFileSync(path.join(logs, name), 'utf8'));
  assert.deepEqual([/planner/.test(logged.join()), /engine-stalled/.test(logged.join())], [true, false]);
});
