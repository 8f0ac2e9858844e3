// `npm run test:package`: installs the .deb in a clean Debian root, and uses it there as an ordinary user.
// It needs root, for debootstrap and chroot.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { Window } from '../ui/e2e/driver.js';
import { ask, byId, chooseSetting, savePreset, waitUntilReady } from '../ui/e2e/steps.js';
import { debianRoot } from './lib/debian-root.js';
import { fixture } from './lib/programs.js';
import { RELEASE_FILE, engineBuild } from './lib/release.js';
import { setUp } from './lib/setup.js';
import { hideGpus, npm, probe } from './lib/shell.js';
import { packagesDir, version } from './package/contents.js';

const MOST_BYTES = 60e6;
const USER = ['--userspec=1000:1000'];
const DATA = 'home/user/.local/share/plimsoll';

hideGpus();
setUp({ testing: true });
npm('run', 'package', '--', 'deb');
const deb = path.join(packagesDir, `plimsoll_${version}_amd64.deb`);
assert.ok(statSync(deb).size < MOST_BYTES, `${deb} has ${statSync(deb).size} bytes`);

const { system, asRoot, inRoot, install } = debianRoot(
  'debian-root',
  probe('dpkg-deb', '--field', deb, 'Depends') ?? '',
);
copyFileSync(deb, inRoot('tmp/plimsoll.deb'));
install('/tmp/plimsoll.deb');

assert.equal(
  JSON.parse(readFileSync(inRoot(`usr/lib/plimsoll/${RELEASE_FILE}`), 'utf8')).engine_build,
  engineBuild(),
);
const libraries = readdirSync(inRoot('usr/lib/plimsoll'))
  .filter((name) => name !== RELEASE_FILE)
  .map((name) => `usr/lib/plimsoll/${name}`);
for (const file of ['usr/bin/plimsoll', 'usr/bin/plimsoll-desktop', ...libraries]) {
  const dynamic = execFileSync('readelf', ['--dynamic', inRoot(file)], { encoding: 'utf8' });
  for (const [, kind, value] of dynamic.matchAll(/\((RPATH|RUNPATH|NEEDED)\).*\[(.*)\]/g))
    assert.match(
      value,
      kind === 'NEEDED' ? /^[^/]+$/ : /^\$ORIGIN(:\$ORIGIN)*$/,
      `${file} refers to ${value}`,
    );
}
assert.equal(libraries.filter((file) => file.includes('ggml-cpu-')).length, 14);
assert.ok(libraries.some((file) => file.includes('ggml-vulkan')));
assert.match(readFileSync(inRoot('usr/share/doc/plimsoll/copyright'), 'utf8'), /The ggml authors/);

rmSync(inRoot(DATA), { recursive: true, force: true });
mkdirSync(inRoot('srv'), { recursive: true });
copyFileSync(fixture('smol-135m'), inRoot('srv/model.gguf'));
chmodSync(inRoot('srv/model.gguf'), 0o644);
// /proc is mounted for this program alone. The display is reached through its abstract socket.
const launcher = `${system}.sh`;
const start = `mount -t proc proc "$0/proc" && exec chroot ${USER} "$0" env -u PLIMSOLL_HOME -u XDG_CACHE_HOME HOME=/home/user plimsoll-desktop "$@"`;
writeFileSync(launcher, `#!/bin/sh\nexec unshare --mount sh -c '${start}' '${system}' "$@"\n`, {
  mode: 0o755,
});

const window = await Window.open({ home: '', binary: launcher, args: ['/srv/model.gguf'] });
try {
  await waitUntilReady(window);
  await chooseSetting(window, 'temp', 0);
  assert.match(await ask(window, 'What is the capital of France?'), /Paris/);
  await savePreset(window, 'Installed');
  assert.deepEqual(await window.texts(byId('failure')), []);
  await window.screenshot(path.join(packagesDir, 'installed.png'));
} finally {
  await window.close();
}

const preset = inRoot(`${DATA}/presets/Installed.toml`);
assert.equal(statSync(preset).uid, 1000);
asRoot('apt-get', 'purge', '--yes', 'plimsoll');
assert.ok(existsSync(preset) && !existsSync(inRoot('usr/lib/plimsoll')));
console.log(
  `\nThe .deb (${(statSync(deb).size / 1e6).toFixed(1)} MB) chats and saves a preset in a clean root.`,
);
