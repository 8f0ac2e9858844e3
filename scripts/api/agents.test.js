// An agent never waits for something that was read before.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fixture } from '../lib/programs.js';
import { AGENTS } from './agent-shapes.js';
import { WEATHER, asking, serveTiny, templateFile } from './harness.js';
import { FAMILIES } from './templates.js';

const MODELS = ['tiny-llama', 'tiny-hybrid', 'tiny-swa'];
const HERMES = FAMILIES['JSON in tags (Hermes, Qwen 3)'].source;

for (const model of MODELS) {
  test(`each agent's later sessions reuse its preamble, on ${model}`, async (t) => {
    const server = await serveTiny(t, { model: fixture(model), 'ctx-size': 16384, 'n-predict': 4 });
    for (const [agent, { route, request, tokens }] of Object.entries(AGENTS)) {
      const shares = [];
      for (const [session, question] of ['Fix the build.', 'Add a test.', 'Write the docs.'].entries()) {
        await server.chat({ messages: [{ role: 'system', content: 'Give a title.' }, ...asking(question)] });
        const response = await server.post(route, { ...request(`s${session}`, question), stream: true });
        const events = (await response.text()).match(/(?<=^data: )\{.*/gm).map((line) => JSON.parse(line));
        const [all, reused] = tokens(
          events.map((event) => event.usage ?? event.response?.usage).findLast(Boolean),
        );
        shares.push(reused / all);
      }
      assert.ok(shares[0] < 0.5 && shares[1] > 0.95 && shares[2] > 0.95, `${agent}: ${shares}`);
    }
  });

  test(`a call that comes back written otherwise is not read again, on ${model}`, async (t) => {
    const server = await serveTiny(t, {
      model: fixture(model),
      'chat-template-file': templateFile(HERMES),
      reasoning: 'off',
      'n-predict': 900,
    });
    const properties = { path: { const: 'a.txt' }, text: { const: 'A line of the file. '.repeat(15) } };
    const tools = [
      { function: { name: 'write', parameters: { type: 'object', properties, required: ['path', 'text'] } } },
    ];
    const { choices, usage } = await server.chat({
      tools,
      tool_choice: 'required',
      parallel_tool_calls: false,
    });
    const [call] = choices[0].message.tool_calls;
    const reusedAfter = async (change) => {
      const { path, text } = { ...JSON.parse(call.function.arguments), ...change };
      const sent = { ...call, function: { name: 'write', arguments: JSON.stringify({ text, path }) } };
      const messages = [
        ...asking('hi'),
        { role: 'assistant', tool_calls: [sent] },
        { role: 'tool', tool_call_id: call.id, content: 'Done.' },
      ];
      return (await server.chat({ tools, messages, max_tokens: 1 })).usage.prompt_tokens_details
        .cached_tokens;
    };
    assert.ok((await reusedAfter({})) >= usage.total_tokens - 1);
    assert.ok(
      (await reusedAfter({ path: 'b.txt' })) < usage.total_tokens - 200,
      'A changed call must be read as it was sent.',
    );
  });
}

test('a model that cannot go back keeps a checkpoint where prompts have parted', async (t) => {
  const { chat } = await serveTiny(t, { model: fixture('tiny-hybrid'), 'ctx-size': 8192, 'n-predict': 1 });
  const [start, reused] = ['A shared start. '.repeat(90), []];
  for (const letter of 'abc') {
    const { usage } = await chat({ messages: asking(start + letter.repeat(1500)) });
    reused.push(usage.prompt_tokens_details.cached_tokens);
  }
  assert.ok(reused[1] < start.length && reused[2] >= start.length, String(reused));
});

test('turns that a parser passes over are never taken for a reply that was read before', async (t) => {
  const source = `{# <|channel|> #}{% for tool in tools %}{{ tool | tojson }}{% endfor %}{% for m in messages %}<|im_start|>{{ m.role }}
{%- if m.tool_calls %} to=functions.{{ m.tool_calls[0].function.name }}<|channel|>commentary<|message|>{{ m.tool_calls[0].function.arguments | tojson }}<|im_end|>
{%- else %}<|channel|>final<|message|>{{ m.content }}<|end|>{% endif %}{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant{% endif %}`;
  const { chat } = await serveTiny(t, { 'chat-template-file': templateFile(source), 'n-predict': 1 });
  const call = { id: 'a', function: { name: 'look', arguments: '{}' } };
  const lengthWith = async (question) => {
    const later = [
      ...asking(question),
      { role: 'assistant', tool_calls: [call] },
      { role: 'tool', tool_call_id: 'a', content: 'b' },
    ];
    const messages = [...asking('hi'), { role: 'assistant', content: 'Hello.' }, ...later];
    return (await chat({ tools: [{ function: { name: 'look' } }], tool_choice: 'none', messages })).usage
      .prompt_tokens;
  };
  assert.equal((await lengthWith('one')) + 5, await lengthWith('the next'));
});

test('a deferred tool that is found in mid-session changes nothing that was read, and can be called', async (t) => {
  const server = await serveTiny(t, { 'chat-template-file': templateFile(HERMES) });
  const send = async (body) => (await server.post('/v1/messages', { max_tokens: 200, ...body })).json();
  const search = { name: 'search', input_schema: { type: 'object', additionalProperties: false } };
  const first = await send({
    tools: [search],
    messages: asking('hi'),
    tool_choice: { type: 'tool', name: 'search' },
  });
  const found = {
    type: 'tool_result',
    tool_use_id: first.content[0].id,
    content: [{ type: 'tool_reference', tool_name: 'weather' }],
  };
  const goOn = (description, ...more) =>
    send({
      tools: [
        search,
        { name: 'weather', description, input_schema: WEATHER.parameters, defer_loading: true },
      ],
      messages: [...asking('hi'), { role: 'assistant', content: first.content }, ...asking([found]), ...more],
      tool_choice: { type: 'auto', disable_parallel_tool_use: true },
    });
  const length = ({ usage }) => usage.input_tokens + usage.cache_read_input_tokens;
  const [short, long] = [await goOn('a'), await goOn('abcde')];
  assert.deepEqual(
    [short.usage.cache_read_input_tokens >= length(first), length(long) - length(short)],
    [true, 4],
  );
  const { content } = await goOn('a', { role: 'assistant', content: '<tool_call>\n{"name": "w' });
  assert.deepEqual(Object.keys(content.at(-1).input), ['city', 'days']);
});
