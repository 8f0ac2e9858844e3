// What a template makes of a request. A tiny model has a token for each letter, so its counts show what it read.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { WEATHER, asking, serveTiny, templateFile } from './harness.js';

const TOOLS = '{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}';
const CALLS = `{% for c in m.tool_calls %}<call>{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}</call>{% endfor %}`;

/** As Mistral Nemo's: the system prompt is in the last message only if that is the user's, and a call has no text. */
const FORGETFUL = `${TOOLS}{% for m in messages if m.role != 'system' %}{% if m.role == 'user' %}[Q]
{%- if loop.last and messages[0].role == 'system' %}{{ messages[0].content + '\n\n' }}{% endif %}{{ m.content }}[/Q]
{%- elif m.tool_calls %}${CALLS}{% else %}[{{ m.role }}]{{ m.content }}[/]{% endif %}{% endfor %}`;

const CALL = { id: 'call1', type: 'function', function: { name: 'weather', arguments: '{"city": "Oslo"}' } };
const afterCall = (system, text = '') => ({
  tools: [{ type: 'function', function: WEATHER }],
  messages: [
    { role: 'system', content: system },
    ...asking('Is it cold?'),
    { role: 'assistant', content: text, tool_calls: [CALL] },
    { role: 'tool', tool_call_id: 'call1', content: 'It hails.' },
  ],
});

test('the system prompt reaches the model after a result, where it was before the call', async (t) => {
  const { chat } = await serveTiny(t, { 'chat-template-file': templateFile(FORGETFUL), 'n-predict': 1 });
  const long = afterCall('a'.repeat(101));
  const before = await chat({ ...long, messages: long.messages.slice(0, 2) });
  const [after, short] = [await chat(long), await chat(afterCall('a'))];
  assert.equal(after.usage.prompt_tokens - short.usage.prompt_tokens, 100);
  assert.ok(after.usage.prompt_tokens_details.cached_tokens >= before.usage.prompt_tokens);
  assert.equal(after.plimsoll_notes, undefined);
  assert.match((await chat(afterCall('a', 'Oslo'))).plimsoll_notes.join(), /did not get the text .* beside/);
});

test('a reply says what else its template has left out', async (t) => {
  const lastOnly = '{{ messages[-1].content.split("|")[0] }}:';
  const { chat } = await serveTiny(t, { 'chat-template-file': templateFile(lastOnly), 'n-predict': 1 });
  const notes = async (messages) => (await chat({ messages })).plimsoll_notes?.join() ?? '';
  assert.equal(await notes(asking('one')), '');
  assert.match(await notes(asking('one | two')), /user's messages/);
  const repeated = await notes([...asking('one'), { role: 'assistant', content: 'one' }, ...asking('one')]);
  assert.match(repeated, /user's messages.*earlier replies/);
});

test('reasoning_effort becomes the nearest word that the template knows', async (t) => {
  const efforts = `{% set effort = reasoning_effort or 'medium' %}{% set lengths = {'low': 'a', 'medium': 'aa', 'xhigh': 'aaa'} %}
{%- if effort not in lengths %}{{ raise_exception('Unknown effort') }}{% endif %}{{ lengths[effort] }}
{%- for m in messages %}{{ m.content }}{% endfor %}`;
  const { chat } = await serveTiny(t, { 'chat-template-file': templateFile(efforts), 'n-predict': 1 });
  const lengths = [];
  for (const reasoning_effort of ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max']) {
    const { usage, error } = await chat({ reasoning_effort });
    lengths.push(error?.message ?? usage.prompt_tokens);
  }
  assert.deepEqual(
    lengths,
    [0, 0, 0, 1, 2, 2, 2].map((more) => lengths[2] + more),
  );
});

test("a request's effort joins the template variables of the settings", async (t) => {
  const template = templateFile(
    "{% if reasoning_effort and not kept %}{{ raise_exception('Lost') }}{% endif %}{{ messages[0].content }}",
  );
  const { chat } = await serveTiny(t, {
    'chat-template-file': template,
    'chat-template-kwargs': '{"kept": true}',
  });
  assert.equal((await chat({ reasoning_effort: 'high' })).error, undefined);
  assert.match(
    (await chat({ reasoning_effort: 'high', chat_template_kwargs: { kept: false } })).error.message,
    /Lost/,
  );
});
