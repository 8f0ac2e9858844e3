// Generation and prompt reading: the command line against llama-bench, and the window against the command line.

import { Window } from '../../ui/e2e/driver.js';
import { until } from '../../ui/e2e/processes.js';
import { REPLY, chooseSetting, lastReplyStats, sendMessage, waitUntilReady } from '../../ui/e2e/steps.js';
import { fixture, generationSpeed, llamaBench, plimsoll, scratchFolder, setFlags } from '../lib/programs.js';
import { interleave } from './results.js';

// Many short rounds: on a shared machine the speed drifts within seconds, and a pair should see the same drift.
const WRITING_ROUNDS = 31;
const READING_ROUNDS = 15;
const WINDOW_ROUNDS = 15;
const REPLY_TOKENS = 100;
// Long enough for the charts to be drawn several times.
const WINDOW_REPLY_TOKENS = 200;
const QUESTION = 'Write a long story about a lighthouse keeper.';
const LONG_PROMPT =
  'The harbour master wrote the tide, the wind and the name of each ship in a grey book. '.repeat(24);
// The default samplers, since their cost is part of what users get.
const SETTINGS = { 'n-predict': REPLY_TOKENS, 'ignore-eos': true, seed: 1 };

/**
 * @param {string} home
 * @param {string} prompt
 */
const chat = (home, prompt, overrides = {}) =>
  plimsoll(home, [
    'chat',
    prompt,
    '--model',
    fixture('smol-360m'),
    ...setFlags({ ...SETTINGS, ...overrides }),
  ]);

export async function engineSpeed() {
  const [home, model] = [scratchFolder(), fixture('smol-360m')];
  const read = (/** @type {string} */ prompt) => chat(home, prompt, { 'n-predict': 1 });
  const [depth, length] = [QUESTION, LONG_PROMPT].map((prompt) => read(prompt).prompt_tokens);
  const writing = await interleave(WRITING_ROUNDS, {
    ours: () => generationSpeed(chat(home, QUESTION)),
    peer: () => llamaBench(model, ['-p', 0, '-n', REPLY_TOKENS - 1, '-d', depth]),
  });
  const reading = await interleave(READING_ROUNDS, {
    ours: () => length / read(LONG_PROMPT).prompt_seconds,
    peer: () => llamaBench(model, ['-p', length, '-n', 0]),
  });
  return [
    { name: 'Generation against llama-bench', unit: 'tok/s', ...writing, atLeast: 0.97 },
    { name: `Reading ${length} tokens against llama-bench`, unit: 'tok/s', ...reading, atLeast: 0.97 },
  ];
}

/**
 * @param {Window} window
 * @param {'Chat' | 'Dashboard'} view
 */
async function speedInWindow(window, view) {
  await window.click('[aria-label="New chat"]');
  await until('an empty chat', async () => (await window.texts(REPLY)).length === 0);
  await sendMessage(window, QUESTION);
  await window.click('nav button', view);
  // Asked seldom, as the driver competes for the same cores.
  const isDone = async () =>
    (await window.attribute('[data-testid=engine-status]', 'data-replying')) === 'false';
  await until('the reply', isDone, { every: 1500 });
  await window.click('nav button', 'Chat');
  return generationSpeed(await lastReplyStats(window));
}

/**
 * Stops the window's processes meanwhile, or even its idling would count against the peer.
 * @param {Window} window
 * @param {string} home
 */
function speedOnCommandLine(window, home) {
  const pids = window.processes().map(({ pid }) => pid);
  pids.forEach((pid) => process.kill(pid, 'SIGSTOP'));
  try {
    return generationSpeed(chat(home, QUESTION, { 'n-predict': WINDOW_REPLY_TOKENS }));
  } finally {
    pids.forEach((pid) => process.kill(pid, 'SIGCONT'));
  }
}

export async function windowSpeed() {
  const home = scratchFolder();
  const window = await Window.open({ home, args: [fixture('smol-360m')] });
  let samples;
  try {
    await waitUntilReady(window);
    const settings = { ...SETTINGS, 'n-predict': WINDOW_REPLY_TOKENS };
    for (const [key, value] of Object.entries(settings)) await chooseSetting(window, key, value);
    samples = await interleave(WINDOW_ROUNDS, {
      inChat: () => speedInWindow(window, 'Chat'),
      peer: () => speedOnCommandLine(window, home),
      onDashboard: () => speedInWindow(window, 'Dashboard'),
    });
  } finally {
    await window.close();
  }
  const { inChat, onDashboard, peer } = samples;
  return [
    {
      name: 'Window, text streaming, against the command line',
      unit: 'tok/s',
      ours: inChat,
      peer,
      atLeast: 0.9,
    },
    {
      name: 'Window, charts running, against the command line',
      unit: 'tok/s',
      ours: onDashboard,
      peer,
      atLeast: 0.9,
    },
  ];
}
