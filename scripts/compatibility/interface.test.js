// A program that was written for any release must work with this one. Each release has a folder of
// snapshots, which is never edited. For a new version in package.json, add its folder with
//
//   WRITE_SNAPSHOTS=1 node --test scripts/compatibility/interface.test.js

import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { REPOSITORY, startHub } from '../../ui/e2e/hub.js';
import { fixture } from '../lib/programs.js';
import { hideGpus, root } from '../lib/shell.js';
import { api } from './api.js';
import { commandLine } from './command-line.js';
import { commands, enumerations, settingKeys } from './names.js';
import { breaches, promised, shapeOf } from './shapes.js';

hideGpus();

const FOLDER = path.join(root, 'scripts/compatibility');
const LIMIT = { timeout: 180_000 };
const readJson = (file) => JSON.parse(readFileSync(file, 'utf8'));

/** Each has its upgrade step in CHANGELOG.md. */
const DECLARED_BREAKS = [
  "0.1.0, POST /v1/chat/completions, a prompt too long: error.code was 'context-full', and is 'context_length_exceeded'",
];

function holdToSnapshots(name, present) {
  const own = path.join(FOLDER, readJson(path.join(root, 'package.json')).version, name);
  if (process.env.WRITE_SNAPSHOTS === '1' && !existsSync(own)) {
    mkdirSync(path.dirname(own), { recursive: true });
    writeFileSync(own, `${JSON.stringify(promised(present), null, 2)}\n`);
  }
  assert.ok(existsSync(own), `${path.relative(root, own)} is missing. WRITE_SNAPSHOTS=1 writes it.`);

  const found = readdirSync(FOLDER)
    .filter((entry) => /^\d+\.\d+\.\d+/.test(entry))
    .flatMap((version) =>
      breaches(readJson(path.join(FOLDER, version, name)), present).map((line) => `${version}, ${line}`),
    )
    .filter((line) => !DECLARED_BREAKS.includes(line));
  assert.ok(found.length === 0, `This breaks programs written for a release:\n${found.join('\n')}`);
}

test('commands, flags, setting keys and error codes stay', () =>
  holdToSnapshots('names.json', { ...commands(), ...settingKeys(), ...enumerations() }));

test("the command line's JSON and exit statuses stay", LIMIT, async (t) => {
  const { endpoint } = await startHub(t, { 'tiny-Q8_0.gguf': readFileSync(fixture('tiny-llama')) });
  holdToSnapshots('command-line.json', await commandLine({ endpoint, repository: REPOSITORY }));
});

test("the API's routes, answers, events and errors stay", LIMIT, async (t) =>
  holdToSnapshots('api.json', await api(t)),
);

test('the comparison fails on a loss or a change of type, and passes an addition', () => {
  const device = { name: 'CPU', bytes: 1, pci_address: null };
  const was = { object: 'plan', devices: [device], notes: ['a'] };
  const snapshot = promised({ plan: shapeOf(was) });
  const after = (change) =>
    breaches(snapshot, { plan: shapeOf(JSON.parse(JSON.stringify({ ...was, ...change }))) });
  const withDevice = (change) => after({ devices: [{ ...device, ...change }] });

  assert.deepEqual(withDevice({ bytes: undefined }), ['plan: devices[].bytes is gone']);
  assert.deepEqual(withDevice({ pci_address: undefined }), ['plan: devices[].pci_address is gone']);
  assert.deepEqual(withDevice({ bytes: '1' }), ['plan: devices[].bytes was number, and is string']);
  assert.deepEqual(withDevice({ bytes: null }), ['plan: devices[].bytes was number, and is null']);
  assert.deepEqual(after({ devices: [device, { ...device, bytes: undefined }] }), [
    'plan: devices[].bytes was number, and is absent | number',
  ]);
  assert.deepEqual(after({ object: 'Plan' }), ["plan: object was 'plan', and is 'Plan'"]);
  assert.deepEqual(after({ notes: [{}] }), ['plan: notes[] was string, and is object']);
  assert.deepEqual(after({ devices: null }), ['plan: devices was array, and is null']);
  assert.ok(after({ devices: [] }).includes('plan: devices[].name is gone'));
  assert.deepEqual(breaches(snapshot, {}), ['plan: is gone']);

  assert.deepEqual(withDevice({ added: true, pci_address: '00:01.0' }), []);
  assert.deepEqual(after({ added: {}, notes: [] }), []);
});
