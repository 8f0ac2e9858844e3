// Installs whatever is missing, and is quick when nothing is.

import { readFileSync } from 'node:fs';
import path from 'node:path';
import { fail, npm, probe, root, run, whenChanged } from './shell.js';
import { ensureSystemPackages, forBuilding, forTesting } from './system-packages.js';
import { ensureVulkanSdk } from './vulkan-sdk.js';

/** @param {{ testing?: boolean }} [options] */
export function setUp({ testing = false } = {}) {
  if (!probe('cargo', '--version'))
    fail('Plimsoll is built with Rust 1.95 or later. Install it from https://rustup.rs.');
  ensureSystemPackages(testing ? [...forBuilding, ...forTesting] : forBuilding);
  ensureVulkanSdk();
  if (testing && !(probe('cargo', 'clippy', '--version') && probe('cargo', 'fmt', '--version'))) {
    run('rustup', ['component', 'add', 'clippy', 'rustfmt']);
  }
  const lock = readFileSync(path.join(root, 'package-lock.json'), 'utf8');
  whenChanged(path.join(root, 'node_modules/.installed'), lock, () =>
    npm('ci', '--include=dev', '--no-audit', '--no-fund'),
  );
}
