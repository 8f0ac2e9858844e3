// The API: its speed against the command line's, and many clients at once.

import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { descendants } from '../../ui/e2e/processes.js';
import { NOTHING_SAVED, fixture, generationSpeed, openChat } from '../lib/programs.js';
import { chunksOf, serve } from '../lib/serve.js';
import { interleave } from './results.js';

const ROUTE = '/v1/chat/completions';
const SPEED = { rounds: 41, tokens: 40 };
// Memory may take one step of 2 MiB in the first 1,000 requests. A leak shows in what follows.
const CROWD = { clients: 32, requests: 4000, samples: 40 };

export async function apiSpeed() {
  const [model, content] = [fixture('smol-360m'), 'Write a long story about a lighthouse keeper.'];
  const settings = {
    ...NOTHING_SAVED,
    'ignore-eos': true,
    'spec-type': 'none',
    'n-predict': SPEED.tokens,
  };
  const [server, chat] = [await serve({ model, ...settings }), openChat(model, settings)];
  // By the client's own clock, from the first text to the last chunk.
  async function ours() {
    let first;
    for await (const { choices } of chunksOf(
      await server.post(ROUTE, { messages: [{ role: 'user', content }], stream: true }),
    ))
      if (choices[0].delta.content) first ??= performance.now();
    return ((SPEED.tokens - 1) * 1000) / (performance.now() - (first ?? NaN));
  }
  const peer = async () => generationSpeed(await chat.ask(content));
  await interleave(1, { ours, peer });
  const speeds = await interleave(SPEED.rounds, { ours, peer });
  chat.close();
  await server.stop();
  return [
    { name: 'Streaming through the API, against the command line', unit: 'tok/s', ...speeds, atLeast: 0.97 },
  ];
}

/** @param {number} pid */
function residentMib(pid) {
  const kib = (/** @type {number} */ one) =>
    Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${one}/status`, 'utf8'))?.[1] ?? 0);
  return [pid, ...descendants(pid).map((child) => child.pid)].reduce((sum, one) => sum + kib(one), 0) / 1024;
}

export async function apiCrowd() {
  const server = await serve({ model: fixture('tiny-llama'), 'ctx-size': 1024 });
  const counts = { sent: 0, own: 0, refused: 0, left: 0, wrong: 0 };
  /** @type {number[]} */
  const memory = [];

  /** The schema allows one reply alone, which no other request could get. */
  async function request(/** @type {number} */ number) {
    const [mark, stream, leaves] = [`answer ${number}`, number % 2 === 0, number % 7 === 0];
    const body = {
      messages: [{ role: 'user', content: mark }],
      stream,
      response_format: { type: 'json_schema', json_schema: { schema: { const: mark } } },
    };
    const response = await server.post(ROUTE, body, {
      signal: leaves ? AbortSignal.timeout(number % 200) : null,
    });
    if (response.status === 429)
      return response.text().then(() => sleep(400, /** @type {const} */ ('refused')));
    let text = '';
    if (stream) for await (const { choices } of chunksOf(response)) text += choices[0].delta.content ?? '';
    else text = JSON.parse(await response.text()).choices[0].message.content;
    return JSON.parse(text) === mark ? 'own' : 'wrong';
  }

  async function client() {
    while (counts.sent < CROWD.requests) {
      const number = ++counts.sent;
      if (number % (CROWD.requests / CROWD.samples) === 0) memory.push(residentMib(server.pid));
      counts[await request(number).catch(({ name }) => (name === 'TimeoutError' ? 'left' : 'wrong'))]++;
    }
  }

  await request(1);
  await Promise.all(Array.from({ length: CROWD.clients }, client));
  await server.stop();
  const name = `Of ${counts.sent} requests, ${counts.own} answered, ${counts.refused} refused and ${counts.left} abandoned; the rest`;
  return [
    { name, unit: 'requests', ours: [counts.wrong], atMost: 0.5 },
    {
      name: 'Memory in the last quarter of them, against the second',
      unit: 'MiB',
      ours: memory.slice(CROWD.samples * 0.75),
      peer: memory.slice(CROWD.samples * 0.25, CROWD.samples * 0.5),
      atMost: 1.05,
    },
  ];
}
