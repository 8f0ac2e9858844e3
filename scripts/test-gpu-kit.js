// `npm run test:gpu-kit`: runs the GPU kit on software Vulkan, in a minimal Debian root. It needs root.

import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { debianRoot } from './lib/debian-root.js';
import { npm, run } from './lib/shell.js';
import { gpuKit } from './package/gpu-kit.js';

const DRIVER = 'mesa-vulkan-drivers';

const { system, inRoot, install } = debianRoot('debian-root-gpu-kit', DRIVER);
npm('run', 'package', '--', 'gpu-kit');
install(DRIVER);
for (const name of ['plimsoll-gpu-kit', 'gpu-report.md'])
  rmSync(inRoot(`home/user/${name}`), { recursive: true, force: true });
run('tar', ['-xf', gpuKit, '-C', inRoot('home/user')]);

const env = 'env -i -C /home/user PATH=/usr/bin HOME=/home/user GGML_VK_VISIBLE_DEVICES=0';
// The software driver compiles its shaders anew in every process, which takes most of the time.
const start = `chroot --userspec=1000:1000 "$0" ${env} sh plimsoll-gpu-kit/run.sh Vulkan0 --seconds 1200`;
run('unshare', ['--mount', 'sh', '-c', `mount -t proc proc "$0/proc" && exec ${start}`, system]);
const report = readFileSync(inRoot('home/user/gpu-report.md'), 'utf8');
assert.match(report, /\| The same text as on the CPU \| Passed \|/);
assert.doesNotMatch(report, /\| (Failed|Not run) \|/);
