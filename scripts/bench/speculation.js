// Speculation `auto` against none, against each fixed setting, and against a llama-server.

import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { startLlamaServer } from '../lib/llama-server.js';
import { fixture, generationSpeed, openChat, scratchFolder } from '../lib/programs.js';
import { EDITING, PROSE } from './prompts.js';
import { interleave, medianRatio } from './results.js';

/** @typedef {import('./results.js').Result} Result */

/** PAIRS replaces the number of pairs of each prompt, to resolve a close figure on a noisy machine. */
const pairs = (/** @type {number} */ usual) => Number(process.env.PAIRS ?? usual);
// An edit ends by itself, well before this limit. Prose is short, so that many pairs can resolve 3%.
const WHOLE_EDIT = { pairs: pairs(3), tokens: 400 };
const SHORT_PROSE = { pairs: pairs(45), tokens: 64 };
// Where many settings are compared, only the start of each reply is timed.
const STARTS = [
  { workload: 'Editing', prompts: Object.values(EDITING), tokens: 96 },
  { workload: 'Prose', prompts: Object.values(PROSE), tokens: 32 },
];
const NGRAM_KINDS = ['ngram-simple', 'ngram-map-k', 'ngram-map-k4v', 'ngram-mod', 'ngram-cache'];

// An interactive chat takes a message as one line. This is SmolLM2's own template, but for putting the
// line breaks back, so the model reads the same tokens as from a paste.
const LINE_BREAK = '¶';
const TEMPLATE = `<|im_start|>system
You are a helpful AI assistant named SmolLM, trained by Hugging Face<|im_end|>
{% for message in messages %}{{ '<|im_start|>' + message['role'] + '\\n' + message['content'].replace('${LINE_BREAK}', '\\n') + '<|im_end|>\\n' }}{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}`;

/**
 * Greedy, and with no seed.
 * @param {string} kind
 * @param {number} tokens
 */
function start(kind, tokens) {
  const template = path.join(scratchFolder(), 'template.jinja');
  writeFileSync(template, TEMPLATE);
  const chat = openChat(fixture('smol-360m'), {
    'spec-type': kind,
    ...(kind === 'draft-simple' && { 'spec-draft-model': fixture('smol-135m') }),
    'chat-template-file': template,
    'ctx-size': 4096,
    'n-predict': tokens,
    temp: 0,
  });
  return {
    ask: (/** @type {string} */ prompt) => chat.ask(prompt.replaceAll('\n', LINE_BREAK)),
    close: chat.close,
  };
}

/**
 * One result for each prompt.
 * @param {string} workload
 * @param {Record<string, string>} prompts
 * @param {{ pairs: number, tokens: number }} size
 */
async function autoAgainstNone(workload, prompts, { pairs, tokens }) {
  const [auto, none] = [start('auto', tokens), start('none', tokens)];
  try {
    // Both are loaded before either is timed.
    for (const chat of [auto, none]) await chat.ask('Hello.');
    const results = [];
    for (const [name, prompt] of Object.entries(prompts)) {
      let counts = '';
      const speeds = await interleave(pairs, {
        ours: async () => {
          const reply = await auto.ask(prompt);
          counts = `${reply.generated_tokens} tokens, ${reply.accepted_tokens} of ${reply.drafted_tokens} drafted kept`;
          return generationSpeed(reply);
        },
        peer: async () => generationSpeed(await none.ask(prompt)),
      });
      results.push({ name: `${workload}, ${name} (${counts}): auto against none`, unit: 'tok/s', ...speeds });
    }
    return results;
  } finally {
    [auto, none].forEach((chat) => chat.close());
  }
}

export async function autoOnEditing() {
  const results = await autoAgainstNone('Editing', EDITING, WHOLE_EDIT);
  const [ours, peer] = [results.flatMap(({ ours }) => ours), results.flatMap(({ peer }) => peer)];
  return [
    ...results,
    { name: 'Editing, all prompts: auto against none', unit: 'tok/s', ours, peer, atLeast: 1.7 },
  ];
}

export async function autoOnProse() {
  return (await autoAgainstNone('Prose', PROSE, SHORT_PROSE)).map((result) => ({ ...result, atLeast: 0.97 }));
}

/**
 * Each prompt is asked once, a round to a prompt: some kinds remember a reply, and would draft it whole
 * the second time.
 * @template {string} Name
 * @param {string[]} prompts
 * @param {Record<Name, (prompt: string) => Promise<Parameters<typeof generationSpeed>[0]>>} askers
 */
function onEachPrompt(prompts, askers) {
  const measurements = Object.entries(askers).map(([name, ask]) => {
    const unasked = [...prompts];
    return [name, async () => generationSpeed(await ask(unasked.shift()))];
  });
  return /** @type {Promise<Record<Name, number[]>>} */ (
    interleave(prompts.length, Object.fromEntries(measurements))
  );
}

/**
 * Two kinds against none, which runs between them.
 * @param {string[]} kinds
 * @param {(typeof STARTS)[number]} work
 */
async function againstNone(kinds, { prompts, tokens }) {
  const chats = [kinds[0], 'none', ...kinds.slice(1)].map((kind) => ({ kind, ...start(kind, tokens) }));
  try {
    for (const chat of chats) await chat.ask('Hello.');
    const speeds = await onEachPrompt(prompts, Object.fromEntries(chats.map(({ kind, ask }) => [kind, ask])));
    return kinds.map((kind) => ({ kind, ours: speeds[kind], peer: speeds.none }));
  } finally {
    chats.forEach((chat) => chat.close());
  }
}

export async function fixedSettings() {
  const kinds = [...NGRAM_KINDS, 'draft-simple'];
  /** @type {Result[]} */
  const results = [];
  for (const work of STARTS) {
    const races = [];
    for (let index = 0; index < kinds.length; index += 2)
      races.push(...(await againstNone(kinds.slice(index, index + 2), work)));
    races.sort((a, b) => medianRatio(b) - medianRatio(a));
    for (const [rank, { kind, ...speeds }] of races.entries()) {
      const name = `${work.workload}, first ${work.tokens} tokens: ${kind}${rank === 0 ? ', the best fixed setting,' : ''} against none`;
      results.push({ name, unit: 'tok/s', ...speeds });
    }
  }
  return results;
}

export async function againstLlamaServer() {
  const program = process.env.LLAMA_SERVER;
  if (!program) {
    console.log('Skipped: set LLAMA_SERVER to the path of a llama-server.');
    return [];
  }
  /** @type {Result[]} */
  const results = [];
  const model = fixture('smol-360m');
  const plain = await startLlamaServer(program, model, []);
  const ngram = await startLlamaServer(program, model, ['--spec-type', 'ngram-simple']);
  for (const { workload, prompts, tokens } of STARTS) {
    const auto = start('auto', tokens);
    const [first, theirs] = [
      await auto.ask('Hello.\nWho are you?'),
      await plain.ask('Hello.\nWho are you?', 8),
    ];
    await ngram.ask('Hello.', 8);
    if (first.prompt_tokens !== theirs.prompt_tokens) throw new Error('llama-server reads another prompt');
    const { ours, ...peers } = await onEachPrompt(prompts, {
      'with no speculation': (prompt) => plain.ask(prompt, tokens),
      ours: auto.ask,
      'with ngram-simple': (prompt) => ngram.ask(prompt, tokens),
    });
    auto.close();
    for (const [setting, peer] of Object.entries(peers))
      results.push({
        name: `${workload}, first ${tokens} tokens: auto against llama-server ${setting}`,
        unit: 'tok/s',
        ours,
        peer,
      });
  }
  [plain, ngram].forEach((server) => server.close());
  return results;
}
