// Generation and prompt reading: the command line against llama-bench, and the window against the command line.

import { Window } from '../../ui/e2e/driver.js';
import { until } from '../../ui/e2e/processes.js';
import { chooseSetting, lastReplyStats, sendMessage, waitUntilReady } from '../../ui/e2e/steps.js';
import { fixture, llamaBench, plimsoll, scratchFolder, setFlags } from '../lib/programs.js';
import { interleave } from './results.js';

const ROUNDS = 9;
const REPLY_TOKENS = 256;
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

/**
 * The first token comes from the prompt's logits, so it is not counted.
 * @param {{ generated_tokens: number, generation_seconds: number }} reply
 */
const generationSpeed = (reply) => (reply.generated_tokens - 1) / reply.generation_seconds;

export async function engineSpeed() {
  const [home, model] = [scratchFolder(), fixture('smol-360m')];
  const read = (/** @type {string} */ prompt) => chat(home, prompt, { 'n-predict': 1 });
  const [depth, length] = [QUESTION, LONG_PROMPT].map((prompt) => read(prompt).prompt_tokens);
  const writing = await interleave(ROUNDS, {
    ours: () => generationSpeed(chat(home, QUESTION)),
    peer: () => llamaBench(model, ['-p', 0, '-n', REPLY_TOKENS - 1, '-d', depth]),
  });
  const reading = await interleave(ROUNDS, {
    ours: () => length / read(LONG_PROMPT).prompt_seconds,
    peer: () => llamaBench(model, ['-p', length, '-n', 0]),
  });
  return [
    { name: 'Generation against llama-bench', unit: 'tok/s', ...writing, atLeast: 0.97 },
    { name: `Reading ${length} tokens against llama-bench`, unit: 'tok/s', ...reading, atLeast: 0.97 },
  ];
}

/** @param {'Chat' | 'Dashboard'} view */
async function speedInWindow(view) {
  const window = await Window.open({ home: scratchFolder(), args: [fixture('smol-360m')] });
  try {
    await waitUntilReady(window);
    for (const [key, value] of Object.entries(SETTINGS)) await chooseSetting(window, key, value);
    await sendMessage(window, QUESTION);
    await window.click('nav button', view);
    // Asked seldom, as the driver competes for the same cores.
    const isDone = async () =>
      (await window.attribute('[data-testid=engine-status]', 'data-replying')) === 'false';
    await until('the reply', isDone, { every: 2500 });
    await window.click('nav button', 'Chat');
    return generationSpeed(await lastReplyStats(window));
  } finally {
    await window.close();
  }
}

export async function windowSpeed() {
  const home = scratchFolder();
  const { inChat, onDashboard, peer } = await interleave(ROUNDS, {
    inChat: () => speedInWindow('Chat'),
    peer: () => generationSpeed(chat(home, QUESTION)),
    onDashboard: () => speedInWindow('Dashboard'),
  });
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
