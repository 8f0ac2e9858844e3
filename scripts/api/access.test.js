import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get } from 'node:http';
import { test } from 'node:test';
import { asking, serveTiny } from './harness.js';

const PAGE = 'http://localhost:3000';

test('a foreign host or origin is refused, and an allowed page is answered without its key showing', async (t) => {
  const { url, log } = await serveTiny(
    t,
    {},
    { flags: ['--skip-check', '--api-key', 'secret', '--allow-origin', `${PAGE}/`] },
  );
  const status = async (route, headers) =>
    (await once(get(url + route, { headers }), 'response'))[0].resume().statusCode;
  const key = { authorization: 'Bearer secret' };
  for (const host of ['localhost:1', '[::1]', '127.0.0.1'])
    assert.equal(await status('/v1/models', { ...key, host }), 200);
  for (const host of ['example.invalid', 'localhost.example.invalid', '127.0.0.1.example.invalid'])
    assert.equal(await status('/v1/models', { ...key, host }), 403);
  for (const origin of ['null', 'http://localhost:30000', 'https://example.invalid'])
    assert.equal(await status('/v1/models', { ...key, origin }), 403);
  assert.deepEqual(
    [await status('/health', {}), await status('/v1/models', {}), await status('/v2', key)],
    [200, 401, 404],
  );

  const asked = await fetch(`${url}/v1/messages`, {
    method: 'OPTIONS',
    headers: { origin: PAGE, 'access-control-request-headers': 'x-api-key' },
  });
  const allowed = ['origin', 'headers'].map((name) => asked.headers.get(`access-control-allow-${name}`));
  assert.deepEqual([asked.status, ...allowed], [200, PAGE, 'x-api-key']);
  assert.doesNotMatch(log(), /secret/);
});

test('it does not start beyond loopback without a key, nor on a port that is taken', async (t) => {
  await assert.rejects(serveTiny(t, {}, { flags: ['--host', '0.0.0.0'] }), /needs a key/);
  const { url } = await serveTiny(t);
  await assert.rejects(
    serveTiny(t, {}, { port: Number(new URL(url).port) }),
    /another program has that port/,
  );
});

test('a bad request is a 400 that names its fault, and the next one is answered', async (t) => {
  const { post, chat, url } = await serveTiny(t);
  const image = (url) => ({ messages: asking([{ type: 'image_url', image_url: { url } }]) });
  const format = (schema) => ({ response_format: { type: 'json_schema', json_schema: { schema } } });
  for (const [body, fault] of [
    [{ messages: [] }, /one message or more/],
    [{ temperature: 'hot' }, /temperature/],
    [{ n: 17 }, /from 1 to 16/],
    [{ extra: Array(100_001).fill({}) }, /100,000 JSON objects/],
    [{ best_of: 2 }, /best_of is not supported/],
    [{ logit_bias: { 99999999: 1 } }, /no token 99999999/],
    [{ tool_choice: 'required' }, /not in tools/],
    [format({ type: 'nonsense' }), /schema/],
    [
      format({ type: 'array', minItems: 5, maxItems: 2 }),
      /used: Unsatisfiable schema: minItems \(5\) is greater than maxItems/,
    ],
    [format({ $ref: `${url}/health` }), /schema/],
    [{ extra: JSON.parse('['.repeat(200) + ']'.repeat(200)) }, /recursion/],
    [image(`${url}/health`), /by its address/],
    [image('data:image/png;base64,AAAA'), /not a PNG/],
  ]) {
    const response = await post('/v1/chat/completions', { messages: asking('hi'), ...body });
    assert.equal(response.status, 400, String(fault));
    assert.match((await response.json()).error.message, fault);
  }
  assert.equal((await post('/v1/messages', { messages: asking('a'.repeat(33 << 20)) })).status, 413);
  assert.equal((await chat({})).usage.completion_tokens, 20);
});
