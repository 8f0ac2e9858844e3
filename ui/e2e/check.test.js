import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fixture } from '../../scripts/lib/programs.js';

import { open } from './harness.js';
import { processInfo, until } from './processes.js';
import { CHECK, ask, byId, lastReplyStats, waitUntilChecked } from './steps.js';

const QUESTION = 'What is the capital of France?';
/** They keep the check short. */
const settings = { 'ctx-size': 768, 'ubatch-size': 256, 'n-predict': 20 };
const step = (outcome) => `${byId('check-step')}[data-outcome=${outcome}]`;

/** A stage may be too short for polling, so the page notes them. Gives a wait for one from now on. */
async function watchStages(window) {
  await window.run(
    `const [selector, seen] = [arguments[0], (window.stagesSeen = [])];
     const note = () => seen.push(document.querySelector(selector)?.dataset.stage);
     new MutationObserver(note).observe(document.querySelector('header'), { subtree: true, attributeFilter: ['data-stage'] });`,
    CHECK,
  );
  return (stage) =>
    until(`the stage ${stage}`, () => window.run('return stagesSeen.includes(arguments[0])', stage));
}

test('a sound model is verified', async (t) => {
  const { window } = await open(t, { args: [fixture('smol-135m')], settings });

  await t.test('the check makes way for a message, and then passes every step', async () => {
    const reached = await watchStages(window);
    await window.waitFor(CHECK, 'Checking');
    assert.notEqual(await ask(window, QUESTION), '');
    await reached('waiting');
    assert.equal(await waitUntilChecked(window), 'verified');
    await window.click(CHECK, 'Verified');
    await window.waitFor(step('passed'));
    assert.equal((await window.texts(`${step('passed')} p`)).length, 6);
    assert.deepEqual(await window.texts(byId('check-remembered')), []);
  });

  await t.test('the next load remembers the verdict', async () => {
    await window.click(byId('engine-action'), 'Unload');
    await window.click(byId('engine-action'), 'Load');
    await window.click(CHECK, 'Verified');
    await window.waitFor(byId('check-remembered'));
  });

  await t.test('a sleep of the machine leads to a new check', async () => {
    const reached = await watchStages(window);
    const [desktop, engine] = [window.pidOf('plimsoll-desktop'), window.pidOf('plimsoll-engine')];
    process.kill(desktop, 'SIGSTOP');
    await sleep(10_000);
    process.kill(desktop, 'SIGCONT');
    await reached('running');
    assert.equal(await waitUntilChecked(window), 'verified');
    assert.deepEqual(await window.texts(byId('failure')), []);
    assert.ok(processInfo(engine));
  });
});

test('a model that can recall nothing is inconclusive, which is no failure', async (t) => {
  const { window } = await open(t, { args: [fixture('tiny-llama')] });
  assert.equal(await waitUntilChecked(window), 'inconclusive');
  await window.click(CHECK, 'No fault found');
  await window.waitFor(`${step('inconclusive')}[data-step=recall]`);
  assert.deepEqual(await window.texts(byId('failure')), []);
});

test('a check puts the chat back into the cache, and its drafter goes on from there', async (t) => {
  const drafting = { 'spec-type': 'draft-eagle3', 'spec-draft-model': fixture('tiny-eagle3') };
  const { window } = await open(t, {
    args: [fixture('tiny-llama')],
    settings: { ...settings, ...drafting, temp: 0 },
  });
  await waitUntilChecked(window);
  await ask(window, QUESTION);
  const first = await lastReplyStats(window);
  const reached = await watchStages(window);
  await window.click(CHECK);
  await window.click('button', 'Check again');
  await reached('running');
  await waitUntilChecked(window);
  await window.click(CHECK);
  await ask(window, 'And then?');
  const second = await lastReplyStats(window);
  assert.ok(
    second.reused_tokens >= first.prompt_tokens && second.accepted_tokens > 0,
    JSON.stringify(second),
  );
});
