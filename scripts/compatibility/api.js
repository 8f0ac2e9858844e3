// Calls every route of the API. Snapshots know a case by its name: add cases, and change none.

import { setTimeout } from 'node:timers/promises';
import { WEATHER, asking, enginesOf, serveTiny, templateFile } from '../api/harness.js';
import { fixture } from '../lib/programs.js';
import { NOT_INHERITED } from '../lib/shell.js';
import { shapeOf } from './shapes.js';

const KEY = 'a-key-for-this-test';
const [CHAT, TEXT, MESSAGES] = ['POST /v1/chat/completions', 'POST /v1/completions', 'POST /v1/messages'];

const THINKING = `{% for m in messages %}<|im_start|>{{ m.role }}
{% if m.reasoning_content %}<think>\n{{ m.reasoning_content }}\n</think>\n\n{% endif %}{{ m.content }}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n<think>\n{% endif %}`;

const HI = { messages: asking('hi'), max_tokens: 40 };
const WITH_USAGE = { stream_options: { include_usage: true } };

/**
 * An event with no name of its own is a `chunk`. Keep-alives come with time, so only `withPings` keeps them.
 * @param {Response} response
 */
async function shapeOfResponse(response, withPings = false) {
  const type = response.headers.get('content-type')?.split(';')[0] ?? 'none';
  const head = { '(status)': String(response.status), '(content type)': type };
  const body = await response.text();
  if (type !== 'text/event-stream') return { ...head, ...shapeOf(JSON.parse(body || '{}')) };

  const events = body.split('\n\n').flatMap((frame) => {
    const [name = 'chunk', data] = [/^event: (.*)/m, /^data: (\{.*)/m].map((line) => line.exec(frame)?.[1]);
    if (!data || (name === 'ping' && !withPings)) return [];
    const event = JSON.parse(data);
    const kind = (event.content_block ?? event.delta)?.type;
    return [[kind ? `${name}(${kind})` : name, event]];
  });
  const byName = Object.fromEntries(
    events.map(([name]) => [name, events.filter(([other]) => other === name).map(([, event]) => event)]),
  );
  const done = body.endsWith('data: [DONE]\n\n') && { '(last line)': 'data: [DONE]' };
  // An event's name stands for its items, so `ping[ping].type` is written `ping.type`.
  const lines = Object.entries(shapeOf(byName))
    .filter(([path]) => !(path in byName))
    .map(([path, types]) => [path.replace(/\[\w*\]/, ''), types]);
  return { ...head, ...done, ...Object.fromEntries(lines) };
}

/**
 * @param {import('node:test').TestContext} t
 * @returns {Promise<import('./shapes.js').Shapes>}
 */
export async function api(t) {
  const options = { flags: ['--skip-check', '--api-key', KEY], env: NOT_INHERITED };
  let server = await serveTiny(t, { 'embedding-model': fixture('tiny-embedder') }, options);

  /** @type {(route: string, body?: object, headers?: object, signal?: AbortSignal) => Promise<Response>} */
  function send(route, body, headers, signal) {
    const [method, path] = route.split(' ');
    const all = { authorization: `Bearer ${KEY}`, ...headers };
    return fetch(server.url + path, { method, headers: all, body: JSON.stringify(body), signal });
  }
  /** @type {import('./shapes.js').Shapes} */
  const shapes = {};
  /** @type {(route: string, remark?: string, body?: object, headers?: object) => Promise<void>} */
  async function record(route, remark, body, headers) {
    shapes[remark ? `${route}, ${remark}` : route] = await shapeOfResponse(await send(route, body, headers));
  }
  /** @type {(route: string, remark: string, body: object) => Promise<void>} */
  async function recordBoth(route, remark, body) {
    await record(route, remark, body);
    await record(route, remark ? `${remark}, streamed` : 'streamed', { ...body, stream: true });
  }

  await record('GET /health', '', undefined, { authorization: '' });
  await recordBoth(CHAT, '', { ...HI, ...WITH_USAGE });
  await recordBoth(TEXT, '', { prompt: 'abc', ...WITH_USAGE });
  await recordBoth(MESSAGES, '', HI);
  const said = /** @type {any} */ (await (await send(MESSAGES, HI)).json()).content?.[0].text;
  await record(MESSAGES, 'up to a stop sequence', { ...HI, stop_sequences: [said?.slice(-4)] });
  await record(`${MESSAGES}/count_tokens`, '', { messages: asking('hi') });
  await record('GET /v1/models');
  await record('GET /v1/models/tiny-llama');

  await recordBoth(CHAT, 'a tool call', {
    ...HI,
    max_tokens: 400,
    tools: [{ type: 'function', function: WEATHER }],
    tool_choice: 'required',
    parallel_tool_calls: false,
  });
  await recordBoth(MESSAGES, 'a tool call', {
    ...HI,
    max_tokens: 400,
    tools: [{ name: WEATHER.name, input_schema: WEATHER.parameters }],
    tool_choice: { type: 'any', disable_parallel_tool_use: true },
  });

  for (const route of [CHAT, MESSAGES]) {
    await record(route, 'an invalid request', {});
    await record(route, 'a prompt too long', { ...HI, messages: asking('a'.repeat(3000)) });
    await record(route, 'a wrong key', HI, { authorization: 'Bearer wrong' });
    await record(route, 'a foreign origin', HI, { origin: 'http://localhost:1' });
    await record(route.replace('POST', 'GET'), 'a wrong method');
  }
  for (const [family, headers] of Object.entries({ OpenAI: {}, Anthropic: { 'anthropic-version': '1' } })) {
    await record('GET /v1/models/no-such-model', family, undefined, headers);
    await record('GET /no-such-route', family, undefined, headers);
  }

  // A paused engine holds the queue and the stream still, so neither case is a race with the reply.
  for (const route of [CHAT, MESSAGES]) {
    // This loads the model again, once the queue has let go of the last crowd.
    while ((await shapeOfResponse(await send(route, HI)))['(status)'] === '429') await setTimeout(50);
    const engines = enginesOf(server);
    engines.forEach((pid) => process.kill(pid, 'SIGSTOP'));
    let stream;
    try {
      stream = await send(route, { ...HI, stream: true });
      const crowd = new AbortController();
      const waiting = Array.from({ length: 64 }, () => send(route, HI, {}, crowd.signal));
      shapes[`${route}, a full queue`] = await shapeOfResponse(await Promise.race(waiting));
      crowd.abort();
    } finally {
      engines.forEach((pid) => process.kill(pid, 'SIGKILL'));
    }
    // Only some phases have a token, and the pause may fall in any.
    const lines = Object.entries(await shapeOfResponse(stream, true));
    shapes[`${route}, a crash in a stream`] = Object.fromEntries(
      lines.filter(([path]) => !path.endsWith('.phase.token')),
    );
  }

  await record('POST /v1/embeddings', '', { input: ['a cat', 'a hat'] });
  await record('POST /v1/embeddings', 'as Base64', { input: 'a cat', encoding_format: 'base64' });

  server = await serveTiny(
    t,
    { 'chat-template-file': templateFile(THINKING), 'reasoning-budget': 6 },
    options,
  );
  await recordBoth(CHAT, 'reasoning', HI);
  await recordBoth(MESSAGES, 'reasoning', { ...HI, thinking: { type: 'enabled', budget_tokens: 3 } });
  return shapes;
}
