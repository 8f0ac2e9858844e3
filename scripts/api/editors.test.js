// llama-server's own routes, which editors and dashboards use.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fixture } from '../lib/programs.js';
import { chunksOf } from '../lib/serve.js';
import { asking, serveTiny } from './harness.js';

const poster = (server) => async (route, body) => (await server.post(route, body)).json();
const lines = (count, from) =>
  Array.from({ length: count }, (_, line) => `let a${from + line} = 1;\n`).join('');

test('while a person types in a file of 2,000 tokens, each keystroke has under 64 read', async (t) => {
  const post = poster(await serveTiny(t, { model: fixture('tiny-coder'), 'ctx-size': 4096 }));
  const [prefix, input_suffix] = [lines(80, 100), `\n${lines(80, 200)}`];
  const infill = (prompt) => post('/infill', { input_prefix: prefix, prompt, input_suffix, n_predict: 8 });
  assert.ok((await infill('')).timings.prompt_n > 2000);
  const [typed, read] = ['if (a) {\n  b(a);\n}', []];
  for (let end = 1; end <= typed.length; end++)
    read.push((await infill(typed.slice(0, end))).timings.prompt_n);
  read.push((await infill(typed.slice(0, -3))).timings.prompt_n);
  assert.ok(Math.max(...read) < 64, String(read));
  t.diagnostic(`Tokens read for each keystroke: ${read}`);
});

test('a suffix changes the middle, and means the same on each route', async (t) => {
  const server = await serveTiny(t, { model: fixture('tiny-coder') });
  const [post, body] = [poster(server), { input_prefix: 'let a = ', input_suffix: ';\n' }];
  const { content } = await post('/infill', body);
  assert.notEqual((await post('/infill', { ...body, input_suffix: ' + 2 * others;' })).content, content);
  const plain = { prompt: body.input_prefix, suffix: body.input_suffix, max_tokens: 20, stream: false };
  let streamed = '';
  for await (const part of chunksOf(await server.post('/infill', { ...body, stream: true })))
    streamed += part.content;
  assert.deepEqual(
    [
      (await post('/v1/completions', plain)).choices[0].text,
      (await post('/api/generate', plain)).response,
      streamed,
    ],
    Array(3).fill(content),
  );
  const { error } = await poster(await serveTiny(t))('/infill', body);
  assert.match(error.message, /not trained to fill in the middle/);
});

test('an infill ends when it leaves its block or its time is up, and gives only the fields that are asked for', async (t) => {
  const post = poster(await serveTiny(t, { model: fixture('tiny-coder'), 'ctx-size': 16384 }));
  const grammar = 'root ::= "a\\n  b\\nc" rest\nrest ::= "d" rest';
  const body = { input_prefix: '', input_suffix: '', grammar, n_predict: 16_000 };
  const { content, tokens_predicted } = await post('/infill', { ...body, n_indent: 2 });
  assert.deepEqual([content, tokens_predicted < 16_000], ['a\n  b\n', true]);
  const late = await post('/infill', {
    ...body,
    t_max_predict_ms: 1,
    response_fields: ['timings/predicted_n'],
  });
  assert.deepEqual(
    [Object.keys(late), late['timings/predicted_n'] < 16_000],
    [['timings/predicted_n'], true],
  );
});

test('documents are ranked, each by its own score', async (t) => {
  const post = poster(await serveTiny(t, { 'embedding-model': fixture('tiny-reranker') }));
  const body = { query: 'a cat', documents: ['a cat sat', 'tide tables', '12345'] };
  const { results } = await post('/v1/rerank', body);
  const scores = results.map((result) => result.relevance_score);
  assert.deepEqual([new Set(scores).size, scores], [3, scores.toSorted((a, b) => b - a)]);
  const alone = await post('/rerank', { query: body.query, texts: [body.documents[results[1].index]] });
  assert.deepEqual(alone, [{ index: 0, score: scores[1] }]);
  assert.deepEqual((await post('/v1/rerank', { ...body, top_n: 1 })).results, results.slice(0, 1));
  assert.match((await post('/v1/embeddings', { input: 'a' })).error.message, /ranks documents/);
});

test('a BERT reranker gives the scores of its own checkpoint', async (t) => {
  const post = poster(await serveTiny(t, { 'embedding-model': fixture('ms-marco') }));
  const documents = [
    'High water in the harbour is at 14:07.',
    'The harbour has a fish market.',
    'Cats sleep all day.',
  ];
  const { results } = await post('/v1/rerank', { query: 'When is high water in the harbour?', documents });
  // From the checkpoint in full precision. With every token in the first sentence, they are -1.6, -6.18 and -7.01.
  const expected = [8.48, -6.2, -11.32];
  for (const { index, relevance_score } of results)
    assert.ok(Math.abs(relevance_score - expected[index]) < 0.2, JSON.stringify(results));
  assert.equal(results.length, 3);
});

test("the tokenizer's routes agree with each other and with a reply", async (t) => {
  const server = await serveTiny(t);
  const post = poster(server);
  const { prompt } = await post('/apply-template', { messages: asking('é 😀') });
  assert.equal(prompt, '<|im_start|>user\né 😀<|im_end|>\n<|im_start|>assistant\n');
  const { tokens } = await post('/tokenize', { content: prompt, add_special: true });
  assert.equal((await post('/detokenize', { tokens })).content, prompt);
  assert.equal((await server.chat({ messages: asking('é 😀') })).usage.prompt_tokens, tokens.length);
  assert.ok(
    (await post('/tokenize', { content: prompt, parse_special: false })).tokens.length > tokens.length,
  );
  assert.equal((await post('/tokenize', { content: 'a', with_pieces: true })).tokens[0].piece, 'a');
  assert.match((await post('/detokenize', { tokens: [-1] })).error.message, /no token -1/);
});

test('props, metrics and the list of models have figures, with or without /v1', async (t) => {
  const { url, chat, post } = await serveTiny(t);
  const get = async (route) => (await fetch(url + route)).json();
  assert.equal((await get('/props')).default_generation_settings.n_ctx, 2048);
  const [first, second] = [
    await chat({}),
    await (await post('/chat/completions', { messages: asking('hi') })).json(),
  ];
  assert.deepEqual(second.choices, first.choices);
  const metrics = await (await fetch(`${url}/metrics`)).text();
  assert.match(metrics, /^llamacpp:tokens_predicted_total\{model="tiny-llama"\} 40$/m);
  assert.match(
    metrics,
    new RegExp(`^llamacpp:prompt_tokens_total\\S+ ${first.usage.prompt_tokens + 1}$`, 'm'),
  );
  for (const start of ['', '/v1']) assert.equal((await get(`${start}/models`)).data[0].context_length, 2048);
  assert.equal((await get('/v1/absent')).error.message, 'Plimsoll has no route /v1/absent.');
});
