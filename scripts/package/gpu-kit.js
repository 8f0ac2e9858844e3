// The GPU kit: all that it takes to try the engine on a bare Linux host with a card.

import { cpSync, existsSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { llamaTool } from '../lib/programs.js';
import { HOST_TARGET, writeReleaseFile } from '../lib/release.js';
import { built, fail, isWindows, run } from '../lib/shell.js';
import { emptyWorkFolder, modulesIn, packagesDir, packagingFile, version } from './contents.js';
import { licences, runtimeLicence } from './licences.js';
import { librariesOf, release } from './linux-tree.js';
import { builtModule } from './packs.js';

const NAME = 'plimsoll-gpu-kit';
const MOST_BYTES = 60e6;
/** A bare host lacks these. Its C and C++ libraries must stay its own, since its driver needs them. */
const MISSING_ON_HOSTS = /^lib(gomp|vulkan|dbus-1|systemd|cap|gcrypt|gpg-error)\./;

export const gpuKit = path.join(packagesDir, `${NAME}-${version}-linux-x64.tar.xz`);

export function packageGpuKit() {
  if (isWindows) fail('The GPU kit is made on Linux, for Linux.');
  const folder = path.join(emptyWorkFolder('gpu-kit'), NAME);
  const programs = ['plimsoll', 'plimsoll-engine', 'plimsoll-fixtures', NAME, ...modulesIn(release)].map(
    built,
  );
  programs.push(llamaTool('llama-bench'));
  const files = new Map(programs.map((file) => [path.basename(file), file]));
  const runtimes = [];
  for (const { name, found } of programs.flatMap((file) => librariesOf(file))) {
    if (files.has(name) || !(/^lib(ggml|llama|mtmd)/.test(name) || MISSING_ON_HOSTS.test(name))) continue;
    files.set(name, found);
    if (MISSING_ON_HOSTS.test(name)) runtimes.push(runtimeLicence(realpathSync(found)));
  }
  // Without its runtime, which is hundreds of MB: the host's own CUDA 13 brings that.
  if (existsSync(builtModule('cuda'))) files.set(path.basename(builtModule('cuda')), builtModule('cuda'));
  for (const [name, file] of files) cpSync(realpathSync(file), path.join(folder, name));
  run('strip', ['--strip-unneeded', ...[...files.keys()].map((name) => path.join(folder, name))]);
  cpSync(packagingFile('run-gpu-kit.sh'), path.join(folder, 'run.sh'));
  writeFileSync(path.join(folder, 'LICENCES.txt'), licences(HOST_TARGET, runtimes));
  writeReleaseFile(folder);

  run('tar', ['-cJf', gpuKit, '--owner=0', '--group=0', '-C', path.dirname(folder), NAME], {
    XZ_OPT: '-9 -T0',
  });
  const { size } = statSync(gpuKit);
  if (size >= MOST_BYTES) {
    rmSync(gpuKit);
    fail(`The kit has ${size} bytes, and must stay under 60 MB. Build CUDA for one card, with CUDAARCHS.`);
  }
  return gpuKit;
}
