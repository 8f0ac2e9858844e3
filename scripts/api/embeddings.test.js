// Which model gives the vectors. Those of two models must never meet in one index.

import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, scratchFolder } from '../lib/programs.js';
import { serveTiny } from './harness.js';

function homeWith(...names) {
  const home = scratchFolder();
  mkdirSync(path.join(home, 'models'));
  for (const name of names) copyFileSync(fixture('tiny-embedder'), path.join(home, 'models', `${name}.gguf`));
  return home;
}

function addToOllama(home, name) {
  const [store, hash] = [path.join(home, '.ollama/models'), 'a'.repeat(64)];
  const manifests = path.join(store, 'manifests/registry.ollama.ai/library', name);
  [manifests, path.join(store, 'blobs')].forEach((folder) => mkdirSync(folder, { recursive: true }));
  copyFileSync(fixture('tiny-embedder'), path.join(store, `blobs/sha256-${hash}`));
  const { size } = statSync(fixture('tiny-embedder'));
  const layers = [{ mediaType: 'application/vnd.ollama.image.model', digest: `sha256:${hash}`, size }];
  writeFileSync(path.join(manifests, 'latest'), JSON.stringify({ schemaVersion: 2, layers }));
}

async function answerTo(server, model) {
  const response = await server.post('/v1/embeddings', { model, input: 'a cat' });
  const answer = await response.json();
  return answer.model ?? `${response.status} ${answer.error.message}`;
}

test('among several models a name is matched as Ollama spells it, and never guessed', async (t) => {
  const home = homeWith('first', 'second');
  addToOllama(home, 'third');
  const server = await serveTiny(t, {}, { home });
  assert.equal(await answerTo(server, 'second:latest'), 'second');
  assert.equal(await answerTo(server, 'third'), 'third:latest');
  assert.equal(await answerTo(server, 'registry.ollama.ai/library/third:latest'), 'third:latest');
  for (const name of ['text-embedding-3-small', 'third:v2', '']) {
    const refusal = await answerTo(server, name);
    assert.ok(
      ['404', 'first', 'second', 'third:latest'].every((word) => refusal.includes(word)),
      refusal,
    );
  }
});

test('an unknown name gets the only model, or the one that was set', async (t) => {
  assert.equal(await answerTo(await serveTiny(t, {}, { home: homeWith('only') }), 'other'), 'only');
  const home = homeWith('first', 'second');
  const server = await serveTiny(t, { 'embedding-model': path.join(home, 'models/second.gguf') }, { home });
  assert.deepEqual([await answerTo(server, 'first'), await answerTo(server, 'other')], ['first', 'second']);
});
