// A constraint is enforced or refused, and never dropped.

import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture } from '../lib/programs.js';
import { chunksOf } from '../lib/serve.js';
import { asking, serveTiny, templateFile } from './harness.js';
import { FAMILIES } from './templates.js';

const TRAINED = { model: fixture('smol-135m'), 'n-predict': 120, threads: 'auto' };
const holding = (value) => ({ type: 'object', properties: { a: value }, required: ['a'] });
const following = (schema) => ({
  response_format: { type: 'json_schema', json_schema: { name: 'x', schema } },
});
const calling = (parameters, more) => ({ tools: [{ function: { name: 'pick', parameters, ...more } }] });
const FORCED = { tool_choice: 'required', parallel_tool_calls: false };
const TWINS = { type: 'array', items: { const: 'twin' }, minItems: 2, maxItems: 2, uniqueItems: true };
const textOf = ({ choices, error }) => error?.message ?? choices[0].message.content;
const family = (word) => Object.entries(FAMILIES).find(([name]) => name.includes(word))[1].source;

test('a pattern, a bound, json_schema and grammar hold a trained model', async (t) => {
  const { chat, post } = await serveTiny(t, TRAINED);
  const valueOf = async (schema) => JSON.parse(textOf(await chat(following(holding(schema))))).a;
  assert.equal(await valueOf({ type: 'string', pattern: '^hello\\!$' }), 'hello!');
  assert.match(await valueOf({ type: 'string', pattern: '^\\d{3}-\\w{2}$' }), /^\d{3}-\w{2}$/);
  assert.equal(await valueOf({ type: 'number', minimum: 7.25, maximum: 7.25 }), 7.25);
  assert.equal(textOf(await chat({ json_schema: { const: '42' } })).trim(), '"42"');
  assert.equal(textOf(await chat({ grammar: 'root ::= "a"{5,5}' })), 'aaaaa');
  for (const constraint of [{ grammar: 'root ::= "[7]"' }, { json_schema: { const: [7] } }]) {
    const { choices } = await (await post('/v1/completions', { prompt: 'One, two,', ...constraint })).json();
    assert.equal(choices[0].text.replace(/\s/g, ''), '[7]');
  }
});

test('a grammar holds what follows the start that a request gives', async (t) => {
  const { post } = await serveTiny(t);
  const messages = [...asking('Which?'), { role: 'assistant', content: 'The colour is' }];
  const reply = await post('/v1/messages', { messages, max_tokens: 20, grammar: 'root ::= "blue"' });
  assert.equal((await reply.json()).content[0].text, 'blue');
});

test("one argument's broken schema leaves the rules of the others in force", async (t) => {
  const { post } = await serveTiny(t, { ...TRAINED, 'chat-template-file': templateFile(family('Hermes')) });
  const input_schema = {
    properties: { a: { enum: ['red'] }, b: { type: 'string', required: true } },
    required: ['a'],
    additionalProperties: false,
  };
  const messages = [...asking('Pick blue.'), { role: 'assistant', content: '<tool_call>' }];
  const tools = [{ name: 'pick', input_schema }];
  const reply = await (await post('/v1/messages', { messages, tools, max_tokens: 120 })).json();
  assert.equal(reply.content?.find(({ type }) => type === 'tool_use')?.input.a, 'red', JSON.stringify(reply));
  assert.match(reply.plimsoll_notes.join(), /pick has no valid schema/);
});

for (const word of ['Qwen3.5', 'Gemma 4', 'Llama 3', 'Kimi']) {
  test(`a trained model that wants otherwise follows its tool and its schema, as ${word}`, async (t) => {
    // This model apes Gemma's tags, and so would begin a thought by itself.
    const reasoning = word === 'Gemma 4' ? 'off' : 'auto';
    const { chat } = await serveTiny(t, {
      ...TRAINED,
      reasoning,
      'chat-template-file': templateFile(family(word)),
    });
    const [messages, schema] = [asking('Pick blue.'), holding({ type: 'string', enum: ['red'] })];
    const { choices } = await chat({ messages, ...calling(schema), ...FORCED });
    assert.deepEqual(JSON.parse(choices[0].message.tool_calls[0].function.arguments), { a: 'red' });
    assert.deepEqual(JSON.parse(textOf(await chat({ messages, ...following(schema) }))), { a: 'red' });
  });
}

test('a model may think before its answer or its call', async (t) => {
  const source = family('Qwen3.5').replace(
    /{% if not enable_thinking %}.*?{% endif %}/,
    '<think>{{ "\\n" }}',
  );
  const settings = { 'chat-template-file': templateFile(source), 'reasoning-budget': 9, 'n-predict': 300 };
  const { chat } = await serveTiny(t, settings);
  const schema = holding({ const: 1 });
  const [answer, call] = await Promise.all(
    [following(schema), { ...calling(schema), ...FORCED, reasoning_effort: 'low' }].map(
      async (body) => (await chat(body)).choices[0].message,
    ),
  );
  assert.ok(answer.reasoning_content && call.reasoning_content);
  for (const json of [answer.content, call.tool_calls[0].function.arguments])
    assert.deepEqual(JSON.parse(json), { a: 1 });
});

test('a finished reply that breaks its schema is an error, also in a stream', async (t) => {
  const { chat, post } = await serveTiny(t, { 'n-predict': 300 });
  for (const body of [following(TWINS), { ...calling(holding(TWINS)), ...FORCED }]) {
    const response = await post('/v1/chat/completions', { messages: asking('hi'), ...body });
    const { error } = await response.json();
    assert.deepEqual([response.status, error.code], [500, 'invalid-reply']);
    assert.match(error.message, /non-unique/);
  }
  let last;
  const stream = await post('/v1/chat/completions', {
    messages: asking('hi'),
    stream: true,
    ...following(TWINS),
  });
  for await (last of chunksOf(stream));
  assert.equal(last.error.code, 'invalid-reply');
  assert.equal((await chat({ ...following({ const: 'a-b' }), stop: '-' })).error.code, 'invalid-reply');
  assert.equal((await chat({ ...following(TWINS), max_tokens: 3 })).choices[0].finish_reason, 'length');
  assert.equal(textOf(await chat({ ...following({ const: 1 }), ignore_eos: true })).trim(), '1');
});

test('what cannot be enforced is refused with its reason, and none of it is logged', async (t) => {
  const server = await serveTiny(t);
  const refusal = async (body) => {
    const { error } = await server.chat(body);
    assert.equal(error?.code, 'invalid-request', JSON.stringify(body));
    return error.message;
  };
  const broken = holding({ type: 'text' });
  assert.match(await refusal(following(broken)), /schema cannot be used.*\/properties\/a\/type/);
  assert.match(await refusal(following({ type: 'integer', minimum: 5, maximum: 4 })), /minimum.*maximum/);
  assert.match(await refusal(following({ $ref: 'other.json' })), /other\.json/);
  assert.match(await refusal({ ...calling(broken), ...FORCED }), /the tool pick cannot be used/);
  assert.match(await refusal(calling(broken, { strict: true })), /the tool pick cannot be used/);
  assert.match((await server.chat(calling(broken))).plimsoll_notes.join(), /pick has no valid schema/);
  assert.match(await refusal({ grammar: 'root ::= "PRIVATE" missing' }), /Undefined rule.*missing/);
  assert.match(await refusal({ grammar: 'root ::= "a"{5,2}' }), /minimum above/);
  assert.match(await refusal({ grammar: 'root ::= "a"', ...calling({}) }), /cannot call tools/);
  for (const field of ['mirostat', 'guided_regex', 'min_tokens'])
    assert.match(await refusal({ [field]: 2 }), RegExp(field));

  assert.ok(textOf(await server.chat({ mirostat: 0 })));
  await server.stop();
  const logs = path.join(server.home, 'logs');
  assert.doesNotMatch(
    readdirSync(logs)
      .map((name) => readFileSync(path.join(logs, name), 'utf8'))
      .join(),
    /PRIVATE/,
  );
});
