// A backend pack as a file: `pack.json`, and then the plain files that it lists.

import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  createReadStream,
  existsSync,
  readFileSync,
  readdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { engineBuild } from '../lib/release.js';
import { fail, isWindows } from '../lib/shell.js';
import { TAR, filesUnder, packagesDir, version } from './contents.js';

/** @typedef {import('../lib/release.js').Published} Published */

/** GitHub takes no larger file in a release. */
const MOST_BYTES = 2 ** 31 - 1;
const MANIFEST = 'pack.json';

/** @param {string} file */
async function measure(file) {
  const hash = createHash('sha256');
  for await (const piece of createReadStream(file)) hash.update(piece);
  return { size_bytes: statSync(file).size, sha256: hash.digest('hex') };
}

/**
 * Packs all of `folder`, and leaves beside the archive the record that the installers take in.
 * @param {string} name
 * @param {string} folder
 * @param {{ targets?: string[], into?: string, engine_build?: string }} options `targets` are the cards that it runs.
 */
export async function archivePack(
  name,
  folder,
  { targets = [], into = packagesDir, engine_build = engineBuild() },
) {
  const names = filesUnder(folder)
    .map((file) => file.replaceAll(path.sep, '/'))
    .filter((file) => file !== MANIFEST);
  const files = [];
  for (const file of names) files.push({ name: file, ...(await measure(path.join(folder, file))) });
  writeFileSync(path.join(folder, MANIFEST), JSON.stringify({ name, version, engine_build, targets, files }));

  const file = `plimsoll-${name}-pack-${version}-${isWindows ? 'windows' : 'linux'}-x64.tar.gz`;
  const archive = path.join(into, file);
  execFileSync(TAR, ['-czf', archive, '-T', '-'], { cwd: folder, input: [MANIFEST, ...names].join('\n') });
  const unpacked_bytes = files.reduce((sum, { size_bytes }) => sum + size_bytes, 0);
  /** @type {Published} */
  const published = { name, file, ...(await measure(archive)), unpacked_bytes, targets };
  if (published.size_bytes > MOST_BYTES) {
    rmSync(archive);
    fail(
      `${file} has ${published.size_bytes} bytes, and a release takes less than 2 GiB. Build for fewer cards.`,
    );
  }
  writeFileSync(`${archive}.json`, JSON.stringify({ ...published, engine_build, version }));
  return { archive, published };
}

/**
 * The packs that were made for this version and engine.
 * @param {string} [target]
 * @returns {Published[]}
 */
export const publishedPacks = (target) =>
  (existsSync(packagesDir) ? readdirSync(packagesDir) : [])
    .filter((name) => name.endsWith('.tar.gz.json'))
    .map((name) => JSON.parse(readFileSync(path.join(packagesDir, name), 'utf8')))
    .filter((pack) => pack.engine_build === engineBuild(target) && pack.version === version);
