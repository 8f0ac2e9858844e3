// OpenAI's Responses API, through OpenAI's own client. OPEN_RESPONSES may name a file with the Open Responses schema,
// which every event must then follow. `npm run test:agents` gives it.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import Ajv from 'ajv/dist/2020.js';
import OpenAI from 'openai';
import { fixture } from '../lib/programs.js';
import { png } from '../lib/sample-files.js';
import { SCHEMA, WEATHER, serveTiny, templateFile } from './harness.js';
import { FAMILIES } from './templates.js';

const { OPEN_RESPONSES } = process.env;
const ajv = new Ajv({ strict: false, validateFormats: false });
const isValidEvent = OPEN_RESPONSES && ajv.compile(JSON.parse(readFileSync(OPEN_RESPONSES, 'utf8')));
const HERMES = FAMILIES['JSON in tags (Hermes, Qwen 3)'].source;
const TOOL = { type: 'function', ...WEATHER };

async function connect(t, settings) {
  const server = await serveTiny(t, { 'n-predict': 200, ...settings });
  const { responses } = new OpenAI({ baseURL: `${server.url}/v1`, apiKey: 'none', maxRetries: 0 });
  /** The client builds the response from the events, and throws if they do not fit together. */
  async function stream(body) {
    const [running, events] = [responses.stream({ model: 'any', ...body }), []];
    for await (const event of running) events.push(structuredClone(event));
    assert.deepEqual(
      events.map((event) => event.sequence_number),
      [...events.keys()],
    );
    // Custom tools are OpenAI's own addition to the schema.
    if (isValidEvent && !body.tools?.some(({ type }) => type === 'custom'))
      for (const event of events)
        assert.ok(isValidEvent(event), `${JSON.stringify(event)}: ${ajv.errorsText(isValidEvent.errors)}`);
    const joined = (name) =>
      events
        .filter(({ type }) => type === `response.${name}.delta`)
        .map(({ delta }) => delta)
        .join('');
    return { events, joined, response: events.at(-1).response };
  }
  return { responses, stream, create: (body) => responses.create({ model: 'any', ...body }) };
}

test('a stream is the whole response in parts, and a later request goes on from it', async (t) => {
  const { responses, stream, create } = await connect(t, { model: fixture('smol-135m'), threads: 'auto' });
  const body = { instructions: 'Be brief.', input: 'What is the capital of France?', max_output_tokens: 60 };
  const [whole, { events, joined, response }] = [await create(body), await stream(body)];
  assert.match(whole.output_text, /Paris/);
  assert.deepEqual(
    [joined('output_text'), response.output[0].content[0].text],
    [whole.output_text, whole.output_text],
  );
  assert.deepEqual([events[0].type, events.at(-1).type], ['response.created', 'response.completed']);
  assert.equal((await responses.inputTokens.count(body)).input_tokens, whole.usage.input_tokens);

  const next = await create({ ...body, previous_response_id: whole.id, input: 'And of Italy?' });
  assert.match(next.output_text, /Rome/);
  assert.ok(next.usage.input_tokens_details.cached_tokens >= whole.usage.total_tokens - 1);
  assert.equal((await responses.retrieve(next.id)).output_text, next.output_text);
  const { data } = await responses.inputItems.list(next.id, { order: 'asc' });
  assert.deepEqual(
    data.map(({ role }) => role),
    ['user', 'assistant', 'user'],
  );

  await responses.delete(next.id);
  const unstored = await create({ ...body, store: false, max_output_tokens: 1 });
  for (const { id } of [next, unstored]) {
    await assert.rejects(responses.retrieve(id), { status: 404 });
    await assert.rejects(create({ previous_response_id: id, input: 'a' }), {
      status: 400,
      message: /whole history/,
    });
  }
});

test('a schema, a limit and logprobs', async (t) => {
  const { stream } = await connect(t);
  const shaped = await stream({
    input: 'hi',
    text: { format: { type: 'json_schema', name: 'answer', schema: SCHEMA } },
  });
  assert.deepEqual(Object.keys(JSON.parse(shaped.joined('output_text'))), ['verdict', 'certain']);
  const { events, response } = await stream({ input: 'hi', max_output_tokens: 16, top_logprobs: 2 });
  assert.deepEqual(
    [events.at(-1).type, response.incomplete_details],
    ['response.incomplete', { reason: 'max_output_tokens' }],
  );
  assert.deepEqual(
    response.output[0].content[0].logprobs.map((entry) => entry.top_logprobs.length),
    Array(16).fill(2),
  );
});

test('a function, a custom tool and one in a namespace are called, and their outputs reach the model', async (t) => {
  const { stream, create } = await connect(t, {
    'chat-template-file': templateFile(HERMES),
    reasoning: 'off',
  });
  const custom = {
    type: 'custom',
    name: 'patch',
    format: { type: 'grammar', syntax: 'regex', definition: 'a"b\\nc{30}' },
  };
  for (const [tool, event, expected] of [
    [TOOL, 'function_call_arguments', { type: 'function_call', name: 'weather' }],
    [
      { type: 'namespace', name: 'sky', tools: [TOOL] },
      'function_call_arguments',
      { name: 'weather', namespace: 'sky' },
    ],
    [custom, 'custom_tool_call_input', { type: 'custom_tool_call', input: `a"b\n${'c'.repeat(30)}` }],
  ]) {
    const body = {
      input: 'hi',
      tools: [tool, { type: 'web_search' }],
      tool_choice: 'required',
      parallel_tool_calls: false,
    };
    const { joined, response } = await stream(body);
    const call = response.output.at(-1);
    assert.deepEqual({ ...call, ...expected }, call);
    assert.equal(joined(event), call.arguments ?? call.input);
    assert.match(response.plimsoll_notes.join(), /web_search/);
    assert.equal((await create(body)).output.at(-1).name, call.name);

    const lengthWith = async (output) => {
      const input = [{ type: `${call.type}_output`, call_id: call.call_id, output }];
      const { usage } = await create({
        ...body,
        tool_choice: 'none',
        previous_response_id: response.id,
        input,
        max_output_tokens: 1,
      });
      return usage.input_tokens;
    };
    assert.equal((await lengthWith('It hails.')) - (await lengthWith('I')), 8);
  }
});

test('reasoning is an item of its own, which a client can send back', async (t) => {
  const thinking = HERMES.replace(/\{% if not enable_thinking %\}.*?\{% endif %\}/, '<think>{{ "\\n" }}');
  const { stream, responses } = await connect(t, {
    'chat-template-file': templateFile(thinking),
    'reasoning-budget': 6,
    'n-predict': 40,
  });
  const { joined, response } = await stream({ input: 'hi', reasoning: { summary: 'auto' } });
  const [thought, message] = response.output;
  assert.deepEqual([thought.type, message.type], ['reasoning', 'message']);
  assert.equal(joined('reasoning_summary_text'), thought.summary[0].text);
  assert.ok(response.usage.output_tokens_details.reasoning_tokens > 0);
  const question = { role: 'user', content: 'hi' };
  const count = async (...items) =>
    (await responses.inputTokens.count({ input: [question, ...items, question] })).input_tokens;
  assert.ok((await count(thought, message)) > (await count(message)));
});

test('an image reaches a model that can see', async (t) => {
  const { create } = await connect(t, { mmproj: fixture('tiny-projector'), 'n-predict': 40 });
  const about = async (colour) => {
    const image_url = `data:image/png;base64,${png(colour).toString('base64')}`;
    const content = [
      { type: 'input_image', image_url },
      { type: 'input_text', text: 'what is it' },
    ];
    return (await create({ input: [{ role: 'user', content }] })).output_text;
  };
  assert.notEqual(await about([255, 0, 0]), await about([0, 0, 255]));
});

test('a full context is a 400, or in a stream the event that Codex looks for', async (t) => {
  const { create, stream } = await connect(t);
  const input = 'a'.repeat(3000);
  await assert.rejects(create({ input }), { status: 400, code: 'context_length_exceeded' });
  const { events, response } = await stream({ input });
  assert.deepEqual([events.at(-1).type, response.error.code], ['response.failed', 'context_length_exceeded']);
});
