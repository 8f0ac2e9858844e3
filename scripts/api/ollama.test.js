// An Ollama model answers with its own system prompt, template and parameters.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ollamaModel } from '../lib/other-apps.js';
import { plimsoll, scratchFolder } from '../lib/programs.js';
import { serve } from '../lib/serve.js';

const CHAT = [
  { role: 'user', content: 'One?' },
  { role: 'assistant', content: 'Yes.' },
  { role: 'user', content: 'Two?' },
];

/** Each template, and what Go makes of it for the chat and the system prompt "Be a pilot." */
const TEMPLATES = {
  exchanges: [
    '{{ if .System }}"{{ .System }}"\\\n{{ end }}{{/* }} */}}Q: {{ .Prompt }}\nA: {{ .Response }}{% é %}\n',
    '"Be a pilot."\\\nQ: One?\nA: Yes.{% é %}\nQ: Two?\nA: ',
  ],
  unfinished: ['{{ .System }} [{{ .Prompt }}]', 'Be a pilot. [One?]Yes. [Two?]'],
  messages: [
    `{{- $said := "" }}
{{- range $i, $m := .Messages }}
  {{- $last := eq (len (slice $.Messages $i)) 1 -}}
  {{ if eq .Role "system" }}{{ $said = printf "%s|%s" $said $m.Content }}{{ continue }}
  {{- else if and (eq .Role "user" "tool") (not $last) }}<{{ $i }} {{ .Content }}>
  {{- else if ne .Role "user" }}({{ .Content }})
  {{- else }}{{ $said }}|{{ $.System }}|{{ (index $.Messages 1).Role }} {{ .Content }}{{ end }}
{{- end }}
Answer:`,
    '<1 One?>(Yes.)|Be a pilot.|Be a pilot.|user Two?\nAnswer:',
  ],
};

test('a request that names an Ollama model gets all that it adds to its weights', async (t) => {
  const home = scratchFolder();
  const params = JSON.stringify({ num_predict: 3, num_ctx: 768, temperature: 0 });
  ollamaModel(home, 'base');
  for (const [name, [template]] of Object.entries(TEMPLATES))
    ollamaModel(home, name, { template, system: 'Be a pilot.', params });
  const server = await serve({ threads: 1, 'ignore-eos': true }, { home });
  t.after(server.stop);
  const post = async (route, body) => (await server.post(`/v1/${route}`, body)).json();

  for (const [name, [, prompt]] of Object.entries(TEMPLATES)) {
    const model = `${name}:latest`;
    const chat = await post('chat/completions', { model, messages: CHAT });
    assert.deepEqual([chat.model, chat.usage?.completion_tokens], [model, 3], JSON.stringify(chat));
    // The cache holds the chat's prompt. Only the same text finds all of itself there but its last token.
    const { usage } = await post('completions', { model, prompt, max_tokens: 1 });
    assert.deepEqual(
      [usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens],
      [chat.usage.prompt_tokens, chat.usage.prompt_tokens - 1],
      name,
    );
  }
  assert.equal((await (await fetch(`${server.url}/v1/models`)).json()).data[0].context_length, 768);
  const own = await post('chat/completions', { model: 'messages:latest', messages: CHAT, max_tokens: 5 });
  assert.equal(own.usage.completion_tokens, 5, "the request's own values win");
  const base = await post('chat/completions', { model: 'base:latest', messages: CHAT, max_tokens: 5 });
  assert.notEqual(base.usage.prompt_tokens, own.usage.prompt_tokens);
});

test('the command line applies what it can, names the adapter, and exports the GGUF file', () => {
  const home = scratchFolder();
  const params = JSON.stringify({ num_predict: 3, num_ctx: 768, temperature: 0 });
  const model = ollamaModel(home, 'tuned', { system: 'Be a pilot.', params, adapter: 'GGUF' });
  const run = (...args) => plimsoll(home, [...args, '--set', 'threads=1', '--model', model]);

  const [own, bare] = [run('chat', 'Hi'), run('chat', 'Hi', '--set', 'system-prompt=')];
  assert.equal(own.generated_tokens, 3);
  assert.ok(own.prompt_tokens > bare.prompt_tokens);
  const { settings, warnings } = run('plan');
  assert.equal(settings['ctx-size'], 768);
  assert.match(warnings.join(), /tuned:latest runs without the LoRA adapter/);
  assert.equal(run('plan', '--set', 'ctx-size=512').settings['ctx-size'], 512);

  run('presets', 'save', 'Tuned');
  const { text, notes } = plimsoll(home, ['export', 'Tuned']);
  assert.match(text, /--model \S*blobs\/sha256-[^]*--ctx-size 768[^]*--temp 0/);
  assert.match(notes.join(), /LoRA adapter/);
});

test('a preset that names the GGUF file, as those of 0.1.0 do, gets the model or is told of the choice', () => {
  const home = scratchFolder();
  const manifest = ollamaModel(home, 'tuned', { params: JSON.stringify({ num_ctx: 768 }) });
  const blob = JSON.parse(readFileSync(manifest)).layers[0].digest.replace(':', '-');
  const plan = () => plimsoll(home, ['plan', '--model', path.join(home, '.ollama/models/blobs', blob)]);
  assert.equal(plan().settings['ctx-size'], 768);
  ollamaModel(home, 'base');
  assert.match(plan().warnings.join(), /share this file: base:latest, tuned:latest/);
});
