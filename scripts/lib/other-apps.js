// Models as Ollama and a Hugging Face cache store them.

import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fixture } from './programs.js';

/**
 * Adds `name:latest` to the Ollama of a user's folder, with a tiny model's weights. Gives the manifest's path.
 * @param {string} user
 * @param {string} name
 * @param {Record<string, string | Buffer>} additions Each kind of layer, with its contents.
 */
export function ollamaModel(user, name, additions = {}) {
  const store = path.join(user, '.ollama/models');
  const manifest = path.join(store, 'manifests-v2/ollama.com/library', name, 'latest');
  for (const folder of [path.join(store, 'blobs'), path.dirname(manifest)])
    mkdirSync(folder, { recursive: true });
  const blob = (/** @type {string | Buffer} */ contents) => {
    const hash = createHash('sha256').update(contents).digest('hex');
    writeFileSync(path.join(store, 'blobs', `sha256-${hash}`), contents);
    return hash;
  };
  const layers = Object.entries({ model: readFileSync(fixture('tiny-llama')), ...additions }).map(
    ([kind, contents]) => ({
      mediaType: `application/vnd.ollama.image.${kind}`,
      digest: `sha256:${blob(contents)}`,
    }),
  );
  symlinkSync(`../../../../blobs/sha256-${blob(JSON.stringify({ schemaVersion: 2, layers }))}`, manifest);
  return manifest;
}

/**
 * Adds a snapshot with a tiny model to the Hugging Face cache of a user's folder. Gives the model's path.
 * @param {string} user
 * @param {string} commit
 */
export function hubSnapshot(user, commit) {
  const file = path.join(user, '.cache/huggingface/hub/models--maker--tiny/snapshots', commit, 'cached.gguf');
  cpSync(fixture('tiny-llama'), file);
  return file;
}
