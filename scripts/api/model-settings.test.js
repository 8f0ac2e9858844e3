// Settings that belong to one model reach no other.

import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { hubSnapshot } from '../lib/other-apps.js';
import { fixture, plimsoll, scratchFolder, setFlags } from '../lib/programs.js';
import { serveTiny, templateFile } from './harness.js';

const LONG = `${'Read this first. '.repeat(20)}{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}`;

test("a request for another model does not get the first one's template, and a preset for any model does", async (t) => {
  const home = scratchFolder();
  hubSnapshot(home, 'only');
  plimsoll(home, ['presets', 'save', 'Brief', ...setFlags({ 'n-predict': 2, 'ctx-size': 2048 })]);
  const { chat } = await serveTiny(t, { 'chat-template-file': templateFile(LONG) }, { home });
  const read = async (model) => (await chat({ model })).usage.prompt_tokens;
  const withTemplate = await read('tiny-llama');
  assert.ok((await read('cached')) < withTemplate / 2);
  assert.equal(await read('tiny-llama'), withTemplate);
  assert.equal(await read('Brief'), withTemplate);
});

test('--model leaves out what the preset set for its own model', () => {
  const [home, own] = [
    scratchFolder(),
    { 'rope-freq-scale': 0.5, 'spec-draft-model': fixture('tiny-llama-draft') },
  ];
  plimsoll(home, [
    'presets',
    'save',
    'First',
    ...setFlags({ model: fixture('tiny-llama'), temp: 0.5, ...own }),
  ]);
  const copy = (...flags) =>
    plimsoll(home, ['presets', 'save', 'Copy', '--force', '--preset', 'First', ...flags]).settings;
  const other = { model: fixture('tiny-swa'), temp: 0.5 };
  assert.deepEqual(copy('--model', other.model), other);
  assert.deepEqual(copy(...setFlags({ model: other.model, 'cpu-moe': true })), { ...other, 'cpu-moe': true });
  assert.deepEqual(copy('--model', fixture('tiny-llama')), {
    model: fixture('tiny-llama'),
    temp: 0.5,
    ...own,
  });
});

test('a preset still loads once its snapshot has given way to another', async (t) => {
  const home = scratchFolder();
  const [old, current] = ['old', 'current'].map((commit) => hubSnapshot(home, commit));
  const settings = { model: old, 'n-predict': 3, 'ctx-size': 512, 'ignore-eos': true };
  plimsoll(home, ['presets', 'save', 'Kept', ...setFlags(settings)]);
  rmSync(path.dirname(old), { recursive: true });

  assert.equal(plimsoll(home, ['chat', 'Hi', '--preset', 'Kept']).generated_tokens, 3);
  assert.ok(plimsoll(home, ['export', 'Kept', '--format', 'toml']).text.includes(current));
  const { chat } = await serveTiny(t, {}, { home });
  for (const model of ['cached', 'tiny-llama', 'Kept'])
    assert.equal((await chat({ model })).usage.completion_tokens === 3, model !== 'tiny-llama', model);
});

test('a whole request on the command line has its own sampling, or is refused by name', () => {
  const home = scratchFolder();
  const chat = (fields) => {
    const file = path.join(home, 'request.json');
    writeFileSync(file, JSON.stringify({ messages: [{ role: 'user', content: 'Hi' }], ...fields }));
    return plimsoll(home, [
      'chat',
      '--messages',
      file,
      ...setFlags({ model: fixture('tiny-llama'), 'n-predict': 9 }),
    ]);
  };
  assert.equal(chat({ max_tokens: 2 }).generated_tokens, 2);
  assert.equal(chat({ logit_bias: [['q', 100]], max_tokens: 3 }).text, 'qqq');
  assert.throws(() => chat({ mirostat: 2 }), /mirostat/);
});
