// Many replies at once: their speed together, what they cost one client alone, and the wait behind a long prompt.

import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { NOTHING_SAVED, fixture, llamaTool } from '../lib/programs.js';
import { chunksOf, serve } from '../lib/serve.js';
import { interleave } from './results.js';

const ROUTE = '/v1/chat/completions';
const CONTEXT = 8192;
const TOGETHER = { rounds: 7, tokens: 64 };
const ALONE = { rounds: 41, tokens: 40 };
/** The shares of the long prompt's time after which the short request is sent. */
const ARRIVALS = [0.1, 0.5, 0.85];
const FILLER = 'The harbour master wrote the tide, the wind and the name of each ship in a grey book. ';
// The file is mapped, as the peer's is: huge pages would give us a lead that batching has not earned.
const SETTINGS = { ...NOTHING_SAVED, 'ctx-size': CONTEXT, 'load-mode': 'mmap', 'ignore-eos': true };

/** @typedef {Awaited<ReturnType<typeof serve>>} Server */

let prompts = 0;

/**
 * Each starts differently, so that none shares a prefix. Times are by the client's clock, in seconds.
 * @param {Server} server
 * @param {number} tokens
 */
async function reply(server, tokens, content = 'Write a long story about a lighthouse keeper.') {
  const messages = [
    {
      role: 'system',
      content: `${String(++prompts % 1000)
        .padStart(3, '0')
        .split('')
        .reverse()
        .join('')}.`,
    },
    { role: 'user', content },
  ];
  const body = { messages, max_tokens: tokens, stream: true, stream_options: { include_usage: true } };
  const started = performance.now();
  let [first, usage] = [NaN, { prompt_tokens: NaN, completion_tokens: NaN }];
  for await (const chunk of chunksOf(await server.post(ROUTE, body))) {
    if (Number.isNaN(first) && chunk.choices[0]?.delta.content) first = performance.now();
    usage = chunk.usage ?? usage;
  }
  if (usage.completion_tokens !== tokens) throw new Error(`A reply has ${usage.completion_tokens} tokens.`);
  return { ...usage, toFirst: (first - started) / 1000, toEnd: (performance.now() - started) / 1000 };
}

/**
 * The seconds that llama-batched-bench takes for the same prompts and replies, in one pool of cells.
 * @param {string} model
 * @param {{ clients: number, depth: number }} shape
 */
function batchedBench(model, { clients, depth }) {
  const args = ['-m', model, '-c', CONTEXT, '-npp', depth, '-ntg', TOGETHER.tokens - 1, '-npl', clients];
  const output = execFileSync(
    llamaTool('llama-batched-bench'),
    [...args.map(String), '--kv-unified', '--output-format', 'jsonl'],
    { encoding: 'utf8', stdio: ['ignore', 'pipe', 'ignore'] },
  );
  return Number(JSON.parse(output.slice(output.indexOf('{'), output.indexOf('}') + 1)).t);
}

export async function together() {
  const model = fixture('smol-360m');
  const server = await serve({ model, ...SETTINGS });
  const { prompt_tokens: depth } = await reply(server, 2);
  const results = [];
  for (const clients of [4, 8]) {
    const written = clients * TOGETHER.tokens;
    async function ours() {
      const started = performance.now();
      await Promise.all(Array.from({ length: clients }, () => reply(server, TOGETHER.tokens)));
      return (written * 1000) / (performance.now() - started);
    }
    const peer = () => written / batchedBench(model, { clients, depth });
    const speeds = await interleave(TOGETHER.rounds, { ours, peer });
    results.push({
      name: `${clients} clients against llama-batched-bench`,
      unit: 'tok/s',
      ...speeds,
      atLeast: 0.9,
    });
  }
  await server.stop();
  return results;
}

export async function alone() {
  const settings = { model: fixture('smol-360m'), ...SETTINGS };
  const servers = [await serve(settings), await serve({ ...settings, parallel: 1 })];
  const [ours, peer] = servers.map(
    (server) => async () => ALONE.tokens / (await reply(server, ALONE.tokens)).toEnd,
  );
  await interleave(1, { ours, peer });
  const speeds = await interleave(ALONE.rounds, { ours, peer });
  await Promise.all(servers.map((server) => server.stop()));
  return [{ name: 'One client, against parallel=1', unit: 'tok/s', ...speeds, atLeast: 0.98 }];
}

export async function behindLongPrompt() {
  const settings = { model: fixture('smol-360m'), ...SETTINGS };
  const [server, single] = [await serve(settings), await serve({ ...settings, parallel: 1 })];
  const long = (/** @type {Server} */ to) => reply(to, 1, FILLER.repeat(200));
  await Promise.all([reply(server, 2), reply(single, 2)]);
  let length = NaN;
  const [ours, peer] = [server, single].map((to) => async () => {
    const { toEnd, prompt_tokens } = await long(to);
    length = prompt_tokens;
    return toEnd;
  });
  const readings = await interleave(2, { ours, peer });
  const seconds = Math.min(...readings.ours);
  const waits = [];
  for (const share of ARRIVALS) {
    const reading = long(server);
    await sleep(1000 * share * seconds);
    waits.push((await reply(server, 8)).toFirst);
    await reading;
  }
  await Promise.all([server.stop(), single.stop()]);
  return [
    {
      name: `The longest wait for a first token, against the reading of ${length} tokens`,
      unit: 's',
      ours: [Math.max(...waits)],
      peer: [seconds],
      atMost: 0.1,
    },
    { name: 'That reading, against parallel=1', unit: 's', ...readings },
  ];
}
