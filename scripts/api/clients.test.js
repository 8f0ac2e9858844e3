// The makers' own clients, against the real engine.

import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { endAll } from '../../ui/e2e/processes.js';
import { fixture } from '../lib/programs.js';
import { serve } from '../lib/serve.js';
import { SCHEMA, WEATHER, asking, enginesOf } from './harness.js';

const KEY = 'a-key';
const FRANCE = asking('What is the capital of France?');
const TOO_LONG = asking('word '.repeat(3000));
const ENDLESS = { messages: FRANCE, max_tokens: 1500, ignore_eos: true, stream: true };
let server;

before(async () => {
  const settings = {
    model: fixture('smol-135m'),
    'embedding-model': fixture('tiny-embedder'),
    'ctx-size': 2048,
    temp: 0,
  };
  server = await serve(settings, { flags: ['--skip-check', '--api-key', KEY] });
});
after(() => server.stop());

async function readWhileEngineIsKilled(stream) {
  let count = 0;
  for await (const event of stream) if (event && ++count === 3) await endAll(enginesOf(server));
}

describe('the openai client', () => {
  const client = (apiKey = KEY) => new OpenAI({ baseURL: `${server.url}/v1`, apiKey, maxRetries: 0 });
  const usual = { model: 'gpt-4o', messages: FRANCE, max_tokens: 60 };
  const create = (body) => client().chat.completions.create({ ...usual, ...body });

  test('a stream is the whole reply in parts, from the model that it names', async () => {
    const whole = await create({});
    const stream = client().chat.completions.stream({ ...usual, stream_options: { include_usage: true } });
    const parts = [];
    const streamed = await stream.on('content', (part) => parts.push(part)).finalChatCompletion();
    assert.match(whole.choices[0].message.content, /Paris/);
    assert.deepEqual([parts.join(''), parts.length > 1], [whole.choices[0].message.content, true]);
    assert.equal(streamed.usage.total_tokens, whole.usage.total_tokens);
    assert.equal(streamed.usage.prompt_tokens_details.cached_tokens, whole.usage.prompt_tokens - 1);
    const { id, context_length } = (await client().models.list()).data[0];
    assert.deepEqual([streamed.model, whole.model, context_length], [id, id, 2048]);
    assert.match(id, /135m/i);
  });

  test('a stop string, a limit and a plain completion', async () => {
    assert.match((await create({ stop: ['Paris'] })).choices[0].message.content, /France is $/);
    assert.equal((await create({ max_tokens: 2 })).choices[0].finish_reason, 'length');
    const { choices, usage } = await client().completions.create({
      model: '',
      prompt: 'One, two, three,',
      max_tokens: 2,
    });
    assert.deepEqual([choices[0].text, usage.prompt_tokens], [' four,', 6]);
  });

  test('a forced tool call, and its result', async () => {
    const tools = [{ type: 'function', function: WEATHER }];
    const tool_choice = { type: 'function', function: { name: 'weather' } };
    const messages = asking('What is the weather in Oslo?');
    const called = await client()
      .chat.completions.stream({ ...usual, messages, tools, tool_choice })
      .finalChatCompletion();
    const [{ message, finish_reason }] = called.choices;
    const [call] = message.tool_calls;
    assert.deepEqual([finish_reason, call.function.name], ['tool_calls', 'weather']);
    assert.deepEqual(Object.keys(JSON.parse(call.function.arguments)), ['city', 'days']);

    const answerTo = (content) =>
      create({
        tools,
        tool_choice: 'none',
        messages: [...messages, message, { role: 'tool', tool_call_id: call.id, content }],
      });
    const [hail, sun] = [
      await answerTo('It hails, at 17 degrees.'),
      await answerTo('The sun shines, at 31 degrees.'),
    ];
    assert.notEqual(hail.choices[0].message.content, sun.choices[0].message.content);
    assert.match(hail.plimsoll_notes[0], /no place for tools/);
  });

  test('a JSON schema', async () => {
    const response_format = { type: 'json_schema', json_schema: { name: 'answer', schema: SCHEMA } };
    const answer = JSON.parse((await create({ response_format })).choices[0].message.content);
    assert.deepEqual(Object.keys(answer), ['verdict', 'certain']);
    assert.match(answer.verdict, /^(yes|no)$/);
  });

  test('embeddings, beside the chat model', async () => {
    await create({});
    const input = ['a cat sat on the mat', 'a cat sat on the hat', '12345 67890'];
    const { data, model, usage } = await client().embeddings.create({
      model: 'text-embedding-3-small',
      input,
    });
    const nearness = data.map(({ embedding }) =>
      embedding.reduce((sum, value, at) => sum + value * data[0].embedding[at], 0),
    );
    assert.ok(Math.abs(nearness[0] - 1) < 1e-4 && nearness[1] > nearness[2], String(nearness));
    assert.deepEqual(
      [model, data[0].embedding.length, usage.prompt_tokens],
      ['tiny-embedder', 128, input.join('').length],
    );
    await assert.rejects(client().embeddings.create({ model, input: ['a', 'a'.repeat(600)] }), {
      status: 400,
      message: /Input 2 has 600/,
    });
    assert.ok((await create({})).usage.prompt_tokens_details.cached_tokens > 0);
  });

  test('several replies, each with its own seed, streamed or not', async () => {
    const body = {
      ...usual,
      messages: asking('Make up a name.'),
      n: 3,
      seed: 5,
      temperature: 2,
      max_tokens: 8,
    };
    const texts = ({ choices }) => choices.map(({ message }) => message.content);
    const whole = await create(body);
    assert.equal(new Set(texts(whole)).size, 3);
    assert.deepEqual(texts(await client().chat.completions.stream(body).finalChatCompletion()), texts(whole));
    assert.equal(texts(await create({ ...body, n: 1 }))[0], texts(whole)[0]);
  });

  test('logprobs, streamed or not', async () => {
    const body = { ...usual, max_tokens: 7, logprobs: true, top_logprobs: 3, seed: 1 };
    const [{ message, logprobs }] = (await create(body)).choices;
    assert.equal(logprobs.content.map(({ token }) => token).join(''), message.content);
    for (const { token, logprob, top_logprobs } of logprobs.content) {
      assert.deepEqual(
        [top_logprobs.length, top_logprobs[0].token, top_logprobs[0].logprob],
        [3, token, logprob],
      );
      const share = top_logprobs.reduce((sum, entry) => sum + Math.exp(entry.logprob), 0);
      assert.ok(share > 0.2 && share <= 1.0001, String(share));
    }
    const streamed = await client().chat.completions.stream(body).finalChatCompletion();
    assert.deepEqual(streamed.choices[0].logprobs.content, logprobs.content);
    const plain = await client().completions.create({
      model: '',
      prompt: 'One, two, three,',
      max_tokens: 2,
      logprobs: 1,
    });
    assert.deepEqual(plain.choices[0].logprobs.tokens, [' four', ',']);
  });

  test('token numbers as a prompt and in logit_bias', async () => {
    const tokens = async (content) =>
      (await (await server.post('/tokenize', { content }, { headers: { 'x-api-key': KEY } })).json()).tokens;
    const [prompt, [four]] = [await tokens('One, two, three,'), await tokens(' four')];
    const next = async (more) =>
      (await client().completions.create({ model: '', prompt, max_tokens: 1, ...more })).choices;
    assert.equal((await next({}))[0].text, ' four');
    assert.notEqual((await next({ logit_bias: { [four]: -100 } }))[0].text, ' four');
    const both = await next({ prompt: [prompt, 'Monday, Tuesday,'] });
    assert.deepEqual(
      both.map(({ text }) => text),
      [' four', ' Wednesday'],
    );
  });

  test('a reply goes on from a last message of the assistant', async () => {
    const messages = [...FRANCE, { role: 'assistant', content: 'The capital of France is' }];
    assert.match((await create({ messages })).choices[0].message.content, /^ Paris/);
  });

  test('allowed_tools narrows the choice, and leaves the prompt as it is', async () => {
    const tools = ['first', 'second'].map((name) => ({ type: 'function', function: { ...WEATHER, name } }));
    const lengths = new Set();
    for (const {
      function: { name },
    } of tools) {
      const allowed_tools = { mode: 'required', tools: [{ type: 'function', function: { name } }] };
      const { choices, usage } = await create({
        tools,
        tool_choice: { type: 'allowed_tools', allowed_tools },
        parallel_tool_calls: false,
      });
      assert.equal(choices[0].message.tool_calls[0].function.name, name);
      lengths.add(usage.prompt_tokens);
    }
    assert.equal(lengths.size, 1);
  });

  test('a wrong key', () =>
    assert.rejects(client('wrong').chat.completions.create(usual), { status: 401, code: 'wrong-key' }));

  test('a long prompt, streamed or not', async () => {
    for (const stream of [false, true])
      await assert.rejects(create({ messages: TOO_LONG, stream }), {
        code: 'context_length_exceeded',
        message: /^400 This model's maximum context length is 2048 tokens\./,
        type: 'invalid_request_error',
      });
    await assert.rejects(create({ messages: TOO_LONG }), OpenAI.BadRequestError);
  });

  test('an engine that is killed in mid-stream', async () => {
    await assert.rejects(readWhileEngineIsKilled(await create(ENDLESS)), { code: 'engine-crashed' });
    assert.match((await create({})).choices[0].message.content, /Paris/);
  });
});

describe('the Anthropic client', () => {
  const client = (apiKey = KEY) =>
    new Anthropic({ baseURL: server.url, apiKey, authToken: null, maxRetries: 0 });
  const usual = { model: 'any', messages: FRANCE, max_tokens: 60 };
  const create = (body) => client().messages.create({ ...usual, ...body });
  const stream = (body) =>
    client()
      .messages.stream({ ...usual, ...body })
      .finalMessage();

  test('a stream is the whole message, and its tokens were counted right', async () => {
    const system = [{ type: 'text', text: 'Be brief.' }];
    const [whole, streamed] = [await create({ system }), await stream({ system })];
    assert.match(whole.content[0].text, /Paris/);
    assert.deepEqual(
      [streamed.content[0].text, streamed.stop_reason],
      [whole.content[0].text, whole.stop_reason],
    );
    const { input_tokens } = await client().messages.countTokens({ model: 'any', messages: FRANCE, system });
    assert.equal(streamed.usage.input_tokens + streamed.usage.cache_read_input_tokens, input_tokens);
    assert.equal((await client().models.list()).data[0].id, whole.model);
  });

  test('a stop sequence, and a reply that goes on from a given start', async () => {
    const { stop_reason, stop_sequence } = await stream({ stop_sequences: ['Paris'] });
    assert.deepEqual([stop_reason, stop_sequence], ['stop_sequence', 'Paris']);
    const messages = [...FRANCE, { role: 'assistant', content: 'The capital of France is' }];
    for (const send of [create, stream]) assert.match((await send({ messages })).content[0].text, /^ Paris/);
  });

  test('a forced tool call, and its result', async () => {
    const tools = [
      { name: WEATHER.name, description: WEATHER.description, input_schema: WEATHER.parameters },
    ];
    const messages = asking('What is the weather in Oslo?');
    const { content, stop_reason } = await stream({
      messages,
      tools,
      tool_choice: { type: 'tool', name: 'weather' },
    });
    const [{ type, id, input }] = content;
    assert.deepEqual([stop_reason, type, Object.keys(input)], ['tool_use', 'tool_use', ['city', 'days']]);

    const answerTo = async (text) => {
      const result = {
        role: 'user',
        content: [{ type: 'tool_result', tool_use_id: id, content: [{ type: 'text', text }] }],
      };
      const history = [...messages, { role: 'assistant', content }, result];
      return (await create({ tools, tool_choice: { type: 'none' }, messages: history })).content[0].text;
    };
    assert.notEqual(
      await answerTo('It hails, at 17 degrees.'),
      await answerTo('The sun shines, at 31 degrees.'),
    );
  });

  test('a JSON schema', async () => {
    const { content } = await stream({ output_config: { format: { type: 'json_schema', schema: SCHEMA } } });
    assert.deepEqual(Object.keys(JSON.parse(content[0].text)), ['verdict', 'certain']);
  });

  test('a wrong key', () =>
    assert.rejects(client('wrong').messages.create(usual), Anthropic.AuthenticationError));

  test('a long prompt', () =>
    assert.rejects(create({ messages: TOO_LONG }), {
      status: 400,
      message: /prompt is too long: \d+ tokens > 2048 maximum/,
    }));

  test('an engine that is killed in mid-stream', async () => {
    const isOurs = ({ error }) => error.error.type === 'api_error' && error.error.code === 'engine-crashed';
    await assert.rejects(readWhileEngineIsKilled(await create(ENDLESS)), isOurs);
    assert.match((await create({})).content[0].text, /Paris/);
  });
});
