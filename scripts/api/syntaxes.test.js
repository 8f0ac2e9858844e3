// Random schemas and tools, through a template of each family. The model picks each token at random, so only
// the grammar keeps it right, and another validator than the engine's judges the result.

import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import addFormats from 'ajv-formats';
import Ajv from 'ajv/dist/2020.js';
import { chunksOf } from '../lib/serve.js';
import { asking, serveTiny, templateFile } from './harness.js';
import { randomObject, seeded } from './random-schemas.js';
import { FAMILIES } from './templates.js';

const { SEEDS = 6, TEMPLATES } = process.env;
const AT_RANDOM = { temp: 10, 'top-k': 0, 'top-p': 1, 'min-p': 0, 'n-predict': 3000, 'ctx-size': 16384 };
const ajv = addFormats(new Ajv({ strict: false, unicodeRegExp: false }));

function assertValid(schema, value, context) {
  assert.ok(
    ajv.validate(schema, value),
    `${ajv.errorsText()}: ${JSON.stringify({ value, schema, context })}`,
  );
}

async function streamCalls(server, body) {
  const calls = [];
  for await (const { choices, error } of chunksOf(
    await server.post('/v1/chat/completions', { ...body, stream: true }),
  )) {
    assert.equal(error, undefined, JSON.stringify({ error, body }));
    for (const { index, function: part } of choices[0].delta.tool_calls ?? [])
      (calls[index] ??= { name: part.name, parts: [] }).parts.push(part.arguments);
  }
  return calls;
}

/** The templates of real models, from a folder. */
const inFolder = (folder) =>
  readdirSync(folder).map((name) => [name, { source: readFileSync(path.join(folder, name), 'utf8') }]);

for (const [family, { source, begun }] of TEMPLATES ? inFolder(TEMPLATES) : Object.entries(FAMILIES)) {
  test(`every reply follows its schema, with ${family}`, async (t) => {
    const server = await serveTiny(t, {
      ...AT_RANDOM,
      reasoning: 'off',
      'chat-template-file': templateFile(source),
    });
    const text = 'A long edit of a file. '.repeat(20).trim();
    const parameters = { type: 'object', properties: { text: { const: text } }, required: ['text'] };
    const [{ parts }] = await streamCalls(server, {
      messages: asking('hi'),
      reasoning_budget_tokens: 4,
      tools: [{ type: 'function', function: { name: 'edit', parameters } }],
      tool_choice: { type: 'function', function: { name: 'edit' } },
    });
    assert.deepEqual(JSON.parse(parts.join('')), { text });
    assert.ok(
      Math.max(...parts.map((part) => part.length)) < text.length,
      'The arguments came in one piece.',
    );

    for (let seed = 1; seed <= SEEDS; seed++) {
      const random = seeded(seed * 1000 + family.length);
      const schemas = { first: randomObject(random), second: randomObject(random) };
      const named = Object.entries(schemas).map(([name, schema]) => ({
        name,
        description: 'A tool.',
        schema,
      }));
      const answer = async (body) => {
        const { choices, error, plimsoll_notes } = await server.chat({
          seed,
          reasoning_budget_tokens: 4,
          ...body,
        });
        assert.equal(error, undefined, JSON.stringify({ seed, error, body }));
        assert.notEqual(choices[0].finish_reason, 'length', JSON.stringify(choices));
        if (body.tools && !TEMPLATES)
          assert.equal(plimsoll_notes !== undefined, family === 'no place for tools');
        return choices[0].message;
      };

      const response_format = { type: 'json_schema', json_schema: { name: 'answer', schema: schemas.first } };
      assertValid(schemas.first, JSON.parse((await answer({ response_format })).content), seed);

      const tools = named.map(({ schema, ...tool }) => ({
        type: 'function',
        function: { ...tool, parameters: schema },
      }));
      const parallel_tool_calls = seed % 3 === 0;
      const { content, tool_calls } = await answer({ tools, tool_choice: 'required', parallel_tool_calls });
      assert.ok(!content?.trim() && (parallel_tool_calls || tool_calls.length === 1), content);
      for (const { function: call } of tool_calls)
        assertValid(schemas[call.name], JSON.parse(call.arguments), seed);

      // The same seed gives the same calls, so the parts of a stream must add up to them.
      const again = {
        messages: asking('hi'),
        seed,
        reasoning_budget_tokens: 4,
        tools,
        tool_choice: 'required',
        parallel_tool_calls,
      };
      const streamed = (await streamCalls(server, again)).map(({ name, parts }) => ({
        name,
        arguments: parts.join(''),
      }));
      assert.deepEqual(
        streamed,
        tool_calls.map((call) => call.function),
      );

      const either = await answer({ tools, response_format, parallel_tool_calls: false });
      const { name = 'first', arguments: value = either.content } = either.tool_calls?.[0].function ?? {};
      assertValid(schemas[name], JSON.parse(value), seed);

      if (!begun) continue;
      const response = await server.post('/v1/messages', {
        seed,
        max_tokens: 3000,
        messages: [...asking('hi'), { role: 'assistant', content: begun }],
        tools: named.map(({ schema, ...tool }) => ({ ...tool, input_schema: schema })),
        tool_choice: { type: 'auto', disable_parallel_tool_use: true },
      });
      const chosen = await response.json();
      assert.equal(chosen.stop_reason, 'tool_use', JSON.stringify({ seed, chosen }));
      assertValid(schemas[chosen.content.at(-1).name], chosen.content.at(-1).input, seed);
    }
  });
}
