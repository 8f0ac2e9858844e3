// Generation and prompt reading: the command line against llama-bench, and the window against the command line.

import { Window } from '../../ui/e2e/driver.js';
import { until } from '../../ui/e2e/processes.js';
import { REPLY, apply, chooseSetting, lastReplyStats, sendMessage, skipCheck } from '../../ui/e2e/steps.js';
import {
  NOTHING_SAVED,
  fixture,
  generationSpeed,
  llamaBench,
  openChat,
  scratchFolder,
} from '../lib/programs.js';
import { interleave } from './results.js';

// Many short rounds: on a shared machine the speed drifts within seconds, and a pair must see the same drift.
const WRITING = { rounds: 41, tokens: 25 };
const READING_ROUNDS = 25;
const IN_WINDOW = { rounds: 21, tokens: 120 };
const FILLER = 'The harbour master wrote the tide, the wind and the name of each ship in a grey book. ';
// The default samplers, since their cost is part of what users get. No speculation, as the peer has none.
const SETTINGS = { ...NOTHING_SAVED, 'ignore-eos': true, 'spec-type': 'none' };

let prompts = 0;

/**
 * Each starts differently, so that the cache holds none of it.
 * @param {number} sentences
 */
const newPrompt = (sentences) => `${++prompts % 10}. ${FILLER.repeat(sentences)}Go on.`;

export async function engineSpeed() {
  const model = fixture('smol-360m');
  const settings = { ...SETTINGS, 'n-predict': WRITING.tokens };
  const [usual, mapped] = [openChat(model, settings), openChat(model, { ...settings, 'load-mode': 'mmap' })];
  const question = 'Write a long story about a lighthouse keeper.';
  const [{ prompt_tokens: depth }] = [await usual.ask(question), await mapped.ask(question)];
  const { ours, peer, whenMapped } = await interleave(WRITING.rounds, {
    ours: async () => generationSpeed(await usual.ask(question)),
    peer: () => llamaBench(model, ['-p', 0, '-n', WRITING.tokens - 1, '-d', depth]),
    whenMapped: async () => generationSpeed(await mapped.ask(question)),
  });
  [usual, mapped].forEach((chat) => chat.close());

  const reader = openChat(model, { ...SETTINGS, 'n-predict': 1 });
  await reader.ask(newPrompt(12));
  const { prompt_tokens, reused_tokens } = await reader.ask(newPrompt(12));
  const length = prompt_tokens - reused_tokens;
  const reading = await interleave(READING_ROUNDS, {
    ours: async () => {
      const reply = await reader.ask(newPrompt(12));
      return (reply.prompt_tokens - reply.reused_tokens) / reply.prompt_seconds;
    },
    peer: () => llamaBench(model, ['-p', length, '-n', 0, '-d', reused_tokens]),
  });
  reader.close();
  return [
    { name: 'Generation against llama-bench', unit: 'tok/s', ours, peer, atLeast: 0.97 },
    { name: 'The same with the file mapped, as llama-bench has it', unit: 'tok/s', ours: whenMapped, peer },
    { name: `Reading ${length} tokens against llama-bench`, unit: 'tok/s', ...reading, atLeast: 0.97 },
  ];
}

/**
 * The view changes while the prompt is read, so that only its steady cost falls on the reply.
 * @param {Window} window
 * @param {'Chat' | 'Dashboard'} view
 */
async function speedInWindow(window, view) {
  // The window takes the peer's turn for a sleep, and checks the model again after it.
  await skipCheck(window);
  await window.click('[aria-label="New chat"]');
  await until('an empty chat', async () => (await window.texts(REPLY)).length === 0);
  await sendMessage(window, newPrompt(4));
  await window.click('nav button', view);
  // Asked seldom, as the driver competes for the same cores.
  const isDone = async () =>
    (await window.attribute('[data-testid=engine-status]', 'data-replying')) === 'false';
  await until('the reply', isDone, { every: 1300 });
  await window.click('nav button', 'Chat');
  return generationSpeed(await lastReplyStats(window));
}

/**
 * Stops the window's processes meanwhile, or even its idling would count against the peer.
 * @param {Window} window
 * @param {ReturnType<typeof openChat>} chat
 */
async function speedOnCommandLine(window, chat) {
  const pids = window.processes().map(({ pid }) => pid);
  pids.forEach((pid) => process.kill(pid, 'SIGSTOP'));
  try {
    return generationSpeed(await chat.ask(newPrompt(4)));
  } finally {
    pids.forEach((pid) => process.kill(pid, 'SIGCONT'));
  }
}

export async function windowSpeed() {
  const [model, settings] = [fixture('smol-360m'), { ...SETTINGS, 'n-predict': IN_WINDOW.tokens }];
  const window = await Window.open({ home: scratchFolder(), args: [model] });
  const chat = openChat(model, settings);
  try {
    await skipCheck(window);
    for (const [key, value] of Object.entries(settings)) await chooseSetting(window, key, value);
    await apply(window);
    await skipCheck(window);
    const { inChat, onDashboard, peer } = await interleave(IN_WINDOW.rounds, {
      inChat: () => speedInWindow(window, 'Chat'),
      peer: () => speedOnCommandLine(window, chat),
      onDashboard: () => speedInWindow(window, 'Dashboard'),
    });
    return [
      {
        name: 'Window, text streaming, against the command line',
        unit: 'tok/s',
        ours: inChat,
        peer,
        atLeast: 0.97,
      },
      {
        name: 'Window, charts running, against the command line',
        unit: 'tok/s',
        ours: onDashboard,
        peer,
        atLeast: 0.97,
      },
    ];
  } finally {
    chat.close();
    await window.close();
  }
}
