// `npm run package [-- KIND...]`: the installers for this system, a backend pack or the GPU kit, in target/packages.

import path from 'node:path';
import { build } from './lib/cargo.js';
import { HOST_TARGET } from './lib/release.js';
import { setUp } from './lib/setup.js';
import { fail, isWindows, targetDir } from './lib/shell.js';
import { ensureSystemPackages, forPackaging } from './lib/system-packages.js';
import { listPackages } from './package/contents.js';
import { packageGpuKit } from './package/gpu-kit.js';
import { LINUX_BUNDLES, packageLinux } from './package/linux.js';
import { packageBackend } from './package/packs.js';
import { packageWindows } from './package/windows.js';

const PACKS = /** @type {const} */ (['cuda', 'rocm']);
const INSTALLERS = isWindows ? ['installer'] : LINUX_BUNDLES;
const KINDS = [...INSTALLERS, ...PACKS, 'gpu-kit'];

const wanted = process.argv.length > 2 ? process.argv.slice(2) : INSTALLERS;
const unknown = wanted.find((kind) => !KINDS.includes(kind));
if (unknown) fail(`There is no package of the kind "${unknown}". There are: ${KINDS.join(', ')}.`);

setUp();
ensureSystemPackages(forPackaging, { optional: true });
build();
// The packs come first, since an installer holds their checksums.
const made = [];
for (const name of PACKS.filter((name) => wanted.includes(name))) made.push(await packageBackend(name));
if (wanted.includes('gpu-kit')) made.push(packageGpuKit());
if (wanted.some((kind) => INSTALLERS.includes(kind))) {
  const onPath = (process.env.PATH ?? '').split(path.delimiter);
  made.push(
    ...(isWindows
      ? packageWindows(path.join(targetDir, 'release'), HOST_TARGET, onPath)
      : packageLinux(wanted)),
  );
}
listPackages(made);
