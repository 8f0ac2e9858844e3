// Ollama's API, through Ollama's own client.

import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { Ollama } from 'ollama';
import { fixture } from '../lib/programs.js';
import { png } from '../lib/sample-files.js';
import { serve } from '../lib/serve.js';
import { SCHEMA, WEATHER, asking, serveTiny } from './harness.js';

const QUESTION = 'What is the capital of France?';
const usual = { model: 'any', options: { temperature: 0, num_predict: 60 } };
let server, client;

before(async () => {
  server = await serve({
    model: fixture('smol-135m'),
    'embedding-model': fixture('tiny-embedder'),
    'ctx-size': 2048,
  });
  client = new Ollama({ host: server.url });
});
after(() => server.stop());

async function all(stream) {
  const parts = [];
  for await (const part of await stream) parts.push(part);
  return parts;
}

test('chat and generate give the same reply, streamed or not', async () => {
  const whole = await client.chat({ ...usual, messages: asking(QUESTION) });
  assert.match(whole.message.content, /Paris/);
  assert.deepEqual([whole.done, whole.done_reason, whole.eval_duration > 0], [true, 'stop', true]);
  const chatted = await all(client.chat({ ...usual, messages: asking(QUESTION), stream: true }));
  const generated = await all(client.generate({ ...usual, prompt: QUESTION, stream: true }));
  assert.deepEqual(
    [
      chatted.map(({ message }) => message.content).join(''),
      generated.map(({ response }) => response).join(''),
      (await client.generate({ ...usual, prompt: QUESTION })).response,
    ],
    Array(3).fill(whole.message.content),
  );
  assert.ok(chatted.length > 2);
  assert.deepEqual(
    [chatted.at(-1).eval_count, generated.at(-1).prompt_eval_count],
    [whole.eval_count, whole.prompt_eval_count],
  );
});

test('options steer the reply, and one that would change the load gets a note', async () => {
  const options = { temperature: 0, num_predict: 2, num_ctx: 9999 };
  const raw = await client.generate({ model: 'any', prompt: 'One, two, three,', raw: true, options });
  assert.deepEqual([raw.response, raw.done_reason], [' four,', 'length']);
  assert.match(raw.plimsoll_notes.join(), /num_ctx/);
  const shaped = await client.chat({ ...usual, messages: asking(QUESTION), format: SCHEMA });
  assert.deepEqual(Object.keys(JSON.parse(shaped.message.content)), ['verdict', 'certain']);
});

test('a call has an object as its arguments, and its result needs no id', async () => {
  const body = {
    ...usual,
    messages: asking('Is it cold in Oslo?'),
    tools: [{ type: 'function', function: WEATHER }],
  };
  const forced = { ...body, tool_choice: 'required', parallel_tool_calls: false };
  const { message } = await client.chat(forced);
  assert.deepEqual(Object.keys(message.tool_calls[0].function.arguments), ['city', 'days']);
  const streamed = (await all(client.chat({ ...forced, stream: true }))).flatMap(
    (part) => part.message.tool_calls ?? [],
  );
  assert.deepEqual(
    streamed.map((call) => call.function),
    [message.tool_calls[0].function],
  );
  const called = { ...message, tool_calls: message.tool_calls.map((call) => ({ function: call.function })) };
  const messages = [...body.messages, called, { role: 'tool', tool_name: 'weather', content: 'It hails.' }];
  assert.doesNotMatch((await client.chat({ ...body, messages })).plimsoll_notes.join(), /no result|no call/);
});

test('embeddings, on the new route and the old', async () => {
  const { embeddings, prompt_eval_count } = await client.embed({
    model: 'tiny-embedder',
    input: ['a cat', 'a dog'],
  });
  assert.deepEqual([embeddings.length, embeddings[0].length, prompt_eval_count], [2, 128, 10]);
  assert.deepEqual(
    (await client.embeddings({ model: 'tiny-embedder:latest', prompt: 'a dog' })).embedding,
    embeddings[1],
  );
});

test('list, show, ps and version', async () => {
  const { model, done_reason } = await client.generate({ model: 'any', prompt: '' });
  assert.equal(done_reason, 'load');
  const { models } = await client.list();
  assert.deepEqual(models.map(({ name }) => name).sort(), [model, 'tiny-embedder'].sort());
  const { capabilities, model_info, template } = await client.show({ model });
  assert.deepEqual([capabilities, model_info['llama.context_length']], [['completion', 'tools'], 2048]);
  assert.match(template, /im_start/);
  assert.deepEqual((await client.show({ model: 'tiny-embedder' })).capabilities, ['embedding']);
  const loaded = (await client.ps()).models.find(({ name }) => name === model);
  assert.deepEqual([loaded.context_length, loaded.size_vram, loaded.size > 100e6], [2048, 0, true]);
  assert.match((await client.version()).version, /^\d+\.\d+\.\d+$/);
});

test("a failure is one text, with Ollama's words for a full context", async () => {
  await assert.rejects(client.show({ model: 'absent' }), { status_code: 404, message: /absent/ });
  for (const stream of [false, true])
    await assert.rejects(client.chat({ ...usual, messages: asking('word '.repeat(3000)), stream }), {
      status_code: 400,
      message: /^the input length exceeds the context length/,
    });
});

test('an image reaches a model that can see', async (t) => {
  const seeing = new Ollama({
    host: (await serveTiny(t, { mmproj: fixture('tiny-projector'), 'n-predict': 40 })).url,
  });
  const about = async (colour) =>
    (await seeing.generate({ model: 'any', prompt: 'what is it', images: [png(colour).toString('base64')] }))
      .response;
  assert.notEqual(await about([255, 0, 0]), await about([0, 0, 255]));
});
