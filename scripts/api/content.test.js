// Reasoning, a template's own tools, images and documents.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import Anthropic from '@anthropic-ai/sdk';
import { fixture, plimsoll, scratchFolder, setFlags } from '../lib/programs.js';
import { pdf, png } from '../lib/sample-files.js';
import { chunksOf } from '../lib/serve.js';
import { WEATHER, asking, enginesOf, serveTiny, templateFile } from './harness.js';
import { FAMILIES } from './templates.js';

const THINKING = `{% for m in messages %}<|im_start|>{{ m.role }}
{% if m.reasoning_content %}<think>\n{{ m.reasoning_content }}\n</think>\n\n{% endif %}{{ m.content }}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n<think>\n{% endif %}`;

const WITH_TOOLS = `{% if tools %}<|im_start|>system
{% for tool in tools %}{{ tool | tojson }}{% endfor %}<|im_end|>
{% endif %}{% for m in messages %}<|im_start|>{{ m.role }}
{{ m.content }}{% for c in m.tool_calls or [] %}<call>{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}</call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}`;

const inline = (type, file) => `data:${type};base64,${file.toString('base64')}`;
const image = (colour) => ({ type: 'image_url', image_url: { url: inline('image/png', png(colour)) } });
const [RED, BLUE] = [image([255, 0, 0]), image([0, 0, 255])];

test('reasoning streams apart from the answer, in both APIs', async (t) => {
  const server = await serveTiny(t, {
    'chat-template-file': templateFile(THINKING),
    'reasoning-budget': 6,
    'n-predict': 40,
  });
  const streamed = { content: '', reasoning_content: '' };
  for await (const { choices } of chunksOf(
    await server.post('/v1/chat/completions', { messages: asking('hi'), stream: true }),
  ))
    for (const field in streamed) streamed[field] += choices[0].delta[field] ?? '';
  const { content, reasoning_content } = (await server.chat({})).choices[0].message;
  assert.deepEqual(
    [streamed, content !== '', reasoning_content !== ''],
    [{ content, reasoning_content }, true, true],
  );

  const client = new Anthropic({ baseURL: server.url, apiKey: 'none' });
  const thinking = { type: 'enabled', budget_tokens: 3 };
  const message = await client.messages
    .stream({ model: '', messages: asking('hi'), max_tokens: 40, thinking })
    .finalMessage();
  assert.deepEqual(
    message.content.map(({ type }) => type),
    ['thinking', 'text'],
  );
  assert.ok(message.content[0].thinking.length < reasoning_content.length);
});

test('a reply that goes on from a closed thought has only the new text, streamed or not', async (t) => {
  const source = FAMILIES['JSON in tags (Hermes, Qwen 3)'].source;
  const server = await serveTiny(t, { 'chat-template-file': templateFile(source) });
  const messages = [...asking('hi'), { role: 'assistant', content: '<think>\nHm.\n</think>\n\nWell:' }];
  let streamed = '';
  for await (const { choices } of chunksOf(
    await server.post('/v1/chat/completions', { messages, stream: true }),
  ))
    streamed += choices[0].delta.content ?? '';
  const { content, reasoning_content } = (await server.chat({ messages })).choices[0].message;
  assert.deepEqual(
    [content, reasoning_content, content !== '', content.includes('Well:')],
    [streamed, undefined, true, false],
  );
});

test("a template's own format for tools is used, and a call that is cut off stays text", async (t) => {
  const settings = {
    model: fixture('smol-135m'),
    'chat-template-file': templateFile(WITH_TOOLS),
    'n-predict': 200,
    threads: 'auto',
  };
  const { chat } = await serveTiny(t, settings);
  const forced = {
    tools: [{ type: 'function', function: WEATHER }],
    tool_choice: 'required',
    parallel_tool_calls: false,
  };
  const { choices, usage, plimsoll_notes } = await chat(forced);
  const [call] = choices[0].message.tool_calls;
  assert.deepEqual(
    [Object.keys(JSON.parse(call.function.arguments)), plimsoll_notes],
    [['city', 'days'], undefined],
  );

  const [{ message, finish_reason }] = (await chat({ ...forced, max_tokens: usage.completion_tokens - 6 }))
    .choices;
  assert.deepEqual([finish_reason, message.tool_calls], ['length', undefined]);
  assert.match(message.content, /<call>.*weather/s);
});

test('a tool with an odd schema can still be forced, also where the template opens a thought', async (t) => {
  const settings = {
    model: fixture('smol-135m'),
    'chat-template-file': templateFile(THINKING),
    'n-predict': 100,
    threads: 'auto',
  };
  const { chat } = await serveTiny(t, settings);
  for (const parameters of [
    {},
    { properties: { a: true } },
    { properties: { a: { type: 'string', maxLength: 50_000 } } },
  ]) {
    const { choices, error } = await chat({
      tools: [{ function: { name: 'ring', parameters } }],
      tool_choice: 'required',
      parallel_tool_calls: false,
    });
    assert.equal(
      error?.message ?? choices[0].message.tool_calls?.[0].function.name,
      'ring',
      JSON.stringify(choices),
    );
  }
});

for (const [model, projector] of [
  ['tiny-llama', 'tiny-projector'],
  ['tiny-swa', 'tiny-projector'],
  ['tiny-hybrid-mtp', 'tiny-grid-projector'],
]) {
  test(`${model} tells images apart, and reads one only once`, async (t) => {
    const settings = {
      model: fixture(model),
      mmproj: fixture(projector),
      'n-predict': 60,
      'flash-attn': 'off',
    };
    const [warm, cold] = [
      await serveTiny(t, settings),
      await serveTiny(t, { ...settings, 'spec-type': 'none' }),
    ];
    const text = ({ choices }) => choices[0].message.content;
    const about = (picture, words = 'what is it') => asking([picture, { type: 'text', text: words }]);
    const [blue, red] = [
      await warm.chat({ messages: about(BLUE) }),
      await warm.chat({ messages: about(RED) }),
    ];
    assert.notEqual(text(red), text(blue));

    const later = (words) => ({ messages: [...about(RED), red.choices[0].message, ...about(BLUE, words)] });
    const next = await warm.chat(later('and this one'));
    assert.ok(next.usage.prompt_tokens_details.cached_tokens >= red.usage.prompt_tokens - 20);
    assert.equal(text(await warm.chat(later('or that'))), text(await cold.chat(later('or that'))));
    assert.equal(text(await warm.chat({})), text(await cold.chat({})));

    // Two of them share a picture, and one has none, so that it drafts beside them.
    const green = image([0, 255, 0]);
    const several = [about(green, 'one'), about(green, 'two'), about(BLUE, 'three'), asking('four')];
    const together = await Promise.all(several.map((messages) => warm.chat({ messages })));
    for (const [index, messages] of several.entries())
      assert.equal(text(together[index]), text(await cold.chat({ messages })));
  });
}

test('an image whose pixels are cut off is refused, and the engine goes on', async (t) => {
  const server = await serveTiny(t, { mmproj: fixture('tiny-projector') });
  await server.chat({ messages: asking([RED]) });
  const [engines, whole] = [enginesOf(server), png([0, 0, 255])];
  const url = inline('image/png', whole.subarray(0, whole.indexOf('IDAT') + 10));
  const { error } = await server.chat({ messages: asking([{ type: 'image_url', image_url: { url } }]) });
  assert.equal(error.code, 'invalid-request');
  assert.ok((await server.chat({ messages: asking([BLUE]) })).choices);
  assert.deepEqual(enginesOf(server), engines);
});

test('an image with no projector is left out with a note, and a PDF is read as its text', async (t) => {
  const { chat } = await serveTiny(t);
  assert.match((await chat({ messages: asking([RED]) })).plimsoll_notes.join(), /image/);
  const read = (file) =>
    chat({
      messages: asking([
        { type: 'file', file: { filename: 'a.pdf', file_data: inline('application/pdf', file) } },
      ]),
    });
  const [short, long] = [await read(pdf('Tide')), await read(pdf('Tide tables'))];
  assert.equal(long.usage.prompt_tokens - short.usage.prompt_tokens, ' tables'.length);
  assert.match((await read(pdf('Tide').subarray(0, 200))).error.message, /a\.pdf is a PDF that is damaged/);
  assert.match((await read(pdf(''))).error.message, /has no text/);
});

test('the plan counts the projector and the embedding model, and refuses a projector of another model', () => {
  const plan = (settings) =>
    plimsoll(scratchFolder(), [
      'plan',
      ...setFlags({ model: fixture('tiny-llama'), 'ctx-size': 512, ...settings }),
    ]).devices[0];
  const [bare, both] = [
    plan({}),
    plan({ mmproj: fixture('tiny-projector'), 'embedding-model': fixture('tiny-embedder') }),
  ];
  assert.ok(both.projector_bytes > 0 && both.embedding_bytes > 0);
  assert.equal(both.total_bytes - bare.total_bytes, both.projector_bytes + both.embedding_bytes);
  assert.throws(
    () => plan({ model: fixture('smol-135m'), mmproj: fixture('tiny-projector') }),
    /for another model/,
  );
});
