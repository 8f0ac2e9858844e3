// `release.json`, which tells the app its engine's build, where releases are, and the checksums of their packs.

import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fail, isWindows, root } from './shell.js';

/** @typedef {{ name: string, file: string, size_bytes: number, sha256: string, unpacked_bytes: number, targets: string[] }} Published */

export const RELEASE_FILE = 'release.json';
export const HOST_TARGET = isWindows ? 'x86_64-pc-windows-msvc' : 'x86_64-unknown-linux-gnu';
export const LLAMA_OPTIONS_FILE = path.join(root, 'src-tauri/crates/engine/llama-options.cmake');

export const llamaOptions = () => readFileSync(LLAMA_OPTIONS_FILE, 'utf8');

/** All that decides whether a module suits the engine: llama.cpp's source, its options, and the compiler's kind. */
export function engineBuild(target = HOST_TARGET) {
  const lock = readFileSync(path.join(root, 'Cargo.lock'), 'utf8');
  const [, crate] =
    /name = "llama-cpp-sys-4"\nversion = "(.+)"/.exec(lock) ?? fail('Cargo.lock has no engine.');
  return `${crate}-${createHash('sha256').update(llamaOptions()).digest('hex').slice(0, 12)}-${target}`;
}

/**
 * @param {string} folder The engine's.
 * @param {{ target?: string, packs?: Published[] }} [options]
 */
export function writeReleaseFile(folder, { target, packs = [] } = {}) {
  const address = process.env.PLIMSOLL_RELEASES?.replace(/\/+$/, '') || null;
  if (address && !/^https?:\/\/\S+$/.test(address)) fail(`PLIMSOLL_RELEASES is no web address: ${address}`);
  const release = { engine_build: engineBuild(target), address, packs };
  writeFileSync(path.join(folder, RELEASE_FILE), `${JSON.stringify(release, null, 2)}\n`);
}
