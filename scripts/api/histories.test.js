// Whatever history an agent has made is served, through a template of each family, and through one as strict as Mistral's.

import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { asking, serveTiny, templateFile } from './harness.js';
import { asAnthropic, asChat, asResponses, randomHistory } from './random-histories.js';
import { seeded } from './random-schemas.js';
import { FAMILIES } from './templates.js';

const { SEEDS = 12, TEMPLATES } = process.env;
const STRICT = `{% set state = namespace(turn = 0, last = '') %}{% for m in messages %}
{%- if m.role == 'system' and not loop.first %}{{ raise_exception('A late system message') }}{% endif %}
{%- if m.role == 'user' and state.last == 'tool' %}{{ raise_exception('A question after a result') }}{% endif %}
{%- if m.role == 'assistant' and not (m.content or m.tool_calls) %}{{ raise_exception('An empty reply') }}{% endif %}
{%- if m.role == 'user' or m.role == 'assistant' and not m.tool_calls %}
{%- if (m.role == 'user') != (state.turn % 2 == 0) %}{{ raise_exception('Roles must alternate') }}{% endif %}
{%- set state.turn = state.turn + 1 %}{% endif %}
{%- for c in m.tool_calls or [] %}{% if c.id | length != 9 %}{{ raise_exception('An id has nine letters') }}{% endif %}{% endfor %}
{%- set state.last = m.role %}{% endfor %}${FAMILIES['a JSON list with ids (Mistral Nemo)'].source}`;
const sources = TEMPLATES
  ? readdirSync(TEMPLATES).map((name) => [name, readFileSync(path.join(TEMPLATES, name), 'utf8')])
  : [...Object.entries(FAMILIES).map(([name, { source }]) => [name, source]), ['strict rules', STRICT]];

for (const [family, source] of sources) {
  test(`no history is refused, and no text is lost without a note, with ${family}`, async (t) => {
    const server = await serveTiny(t, {
      'chat-template-file': templateFile(source),
      'ctx-size': 16384,
      'n-predict': 1,
    });
    for (let seed = 1; seed <= SEEDS; seed++) {
      const { steps, words } = randomHistory(seeded(seed * 1000 + family.length));
      const post = async (route, body) => {
        const answer = await (await server.post(route, { max_tokens: 1, ...body })).json();
        assert.ok(!answer.error, JSON.stringify({ route, seed, error: answer.error, steps }));
        return answer;
      };
      const { prompt, plimsoll_notes = [] } = await post('/apply-template', asChat(steps));
      const lost = words.filter((word) => !prompt.includes(word));
      const isTold = plimsoll_notes.some((note) => note.includes('did not get'));
      assert.ok(
        lost.length === 0 || (TEMPLATES && isTold),
        JSON.stringify({ seed, lost, prompt, plimsoll_notes }),
      );

      // A tiny model has a token for each letter, so a dialect that lost a word would count fewer.
      const { usage } = await post('/v1/chat/completions', asChat(steps));
      assert.equal(
        (await post('/v1/responses', asResponses(steps))).usage.input_tokens,
        usage.prompt_tokens,
        `Seed ${seed}`,
      );
      await post('/v1/messages', asAnthropic(steps));
    }
  });
}

test('each repair is named in the notes, and a sound history gets none', async (t) => {
  const server = await serveTiny(t, { 'chat-template-file': templateFile(STRICT), 'n-predict': 1 });
  const notes = async (...steps) =>
    (await server.chat(asChat([{ role: 'user', text: 'go' }, ...steps]))).plimsoll_notes?.join() ?? '';
  const calling = (id, given = '{"path": "a"}') => ({
    role: 'assistant',
    text: '',
    calls: [{ id, name: 'read', arguments: given }],
  });
  const [id, result] = ['abcDEF123', (id) => ({ role: 'tool', text: 'a', id })];
  assert.equal(await notes(calling(id), result(id)), '');
  assert.match(await notes(calling('call_1'), result('call_1')), /other ids/);
  assert.match(await notes(calling(id, '{"path": "a'), result(id)), /not a JSON object/);
  assert.match(await notes(calling(id), result(id), { role: 'user', text: 'Stop.' }), /speak in turn/);
  assert.match(await notes(calling(id), { role: 'user', text: 'Stop.' }), /no result/);
  assert.match(await notes(result(id)), /no call before it/);

  const blocks = [{ type: 'tool_reference', tool_name: 'read' }, { type: 'hologram' }];
  const response = await server.post('/v1/messages', { max_tokens: 1, messages: asking(blocks) });
  assert.match((await response.json()).plimsoll_notes.join(), /did not get content of the type "hologram"/);
});
