// Installs whatever is missing, and is quick when nothing is.

import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fail, npm, probe, root, run } from './shell.js';
import { ensureSystemPackages, forBuilding, forWindowTests } from './system-packages.js';

/**
 * Does `work` unless it was last done for the same `inputs`.
 * @param {string} stampFile
 * @param {string} inputs
 * @param {() => void} work
 */
export function whenChanged(stampFile, inputs, work) {
  const stamp = createHash('sha256').update(inputs).digest('hex');
  if (existsSync(stampFile) && readFileSync(stampFile, 'utf8') === stamp) return;
  work();
  mkdirSync(path.dirname(stampFile), { recursive: true });
  writeFileSync(stampFile, stamp);
}

/** @param {{ testing?: boolean }} [options] */
export function setUp({ testing = false } = {}) {
  if (!probe('cargo', '--version'))
    fail('Plimsoll is built with Rust 1.95 or later. Install it from https://rustup.rs.');
  ensureSystemPackages(testing ? [...forBuilding, ...forWindowTests] : forBuilding);
  if (testing && !(probe('cargo', 'clippy', '--version') && probe('cargo', 'fmt', '--version'))) {
    run('rustup', ['component', 'add', 'clippy', 'rustfmt']);
  }
  const lock = readFileSync(path.join(root, 'package-lock.json'), 'utf8');
  whenChanged(path.join(root, 'node_modules/.installed'), lock, () =>
    npm('ci', '--include=dev', '--no-audit', '--no-fund'),
  );
}
