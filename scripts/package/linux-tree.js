// The files of a Linux package, laid out as they are installed.

import { chmodSync, cpSync, existsSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { HOST_TARGET, writeReleaseFile } from '../lib/release.js';
import { fail, probe, root, run, targetDir } from '../lib/shell.js';
import { emptyWorkFolder, filesUnder, modulesIn, packagingFile } from './contents.js';
import { licences } from './licences.js';
import { publishedPacks } from './pack-archive.js';

export const release = path.join(targetDir, 'release');
const ICONS = { '32x32': '32x32.png', '128x128': '128x128.png', '512x512': 'icon.png', scalable: 'icon.svg' };

/**
 * What the loader finds for a program, by the name that it is asked for.
 * @param {string} file
 * @param {string[]} [folders] Where it looks first.
 */
export function librariesOf(file, folders = []) {
  const search = `LD_LIBRARY_PATH=${[...folders, process.env.LD_LIBRARY_PATH].filter(Boolean).join(':')}`;
  const listed = probe('env', search, 'ldd', file) ?? fail(`ldd cannot read ${file}.`);
  const missing = [...listed.matchAll(/^\s*(\S+) => not found/gm)].find(
    ([, name]) => name !== 'libcuda.so.1',
  );
  // NVIDIA's driver brings that one.
  if (missing) fail(`${file} needs ${missing[1]}, which was not found.`);
  return [...listed.matchAll(/^\s*(\S+) => (\/.+) \(0x/gm)].map(([, name, found]) => ({ name, found }));
}

export function stageLinux() {
  const tree = emptyWorkFolder('linux');
  /** @type {(from: string, to: string) => string} */
  const install = (from, to) => {
    const file = path.join(tree, 'usr', to);
    cpSync(realpathSync(from), file, { recursive: true });
    return file;
  };

  const engineFiles = ['plimsoll-engine', ...modulesIn(release)];
  const ours = new Set(engineFiles);
  for (const { name } of engineFiles.flatMap((name) => librariesOf(path.join(release, name))))
    if (existsSync(path.join(release, name))) ours.add(name);
  const programs = [
    ...['plimsoll', 'plimsoll-desktop'].map((name) => install(path.join(release, name), `bin/${name}`)),
    ...[...ours].map((name) => install(path.join(release, name), `lib/plimsoll/${name}`)),
  ];
  run('strip', ['--strip-unneeded', ...programs]);
  writeReleaseFile(path.join(tree, 'usr/lib/plimsoll'), { packs: publishedPacks() });

  install(packagingFile('plimsoll.desktop'), 'share/applications/plimsoll.desktop');
  install(packagingFile('plimsoll-gguf.xml'), 'share/mime/packages/plimsoll-gguf.xml');
  for (const [size, icon] of Object.entries(ICONS))
    install(path.join(root, 'icons', icon), `share/icons/hicolor/${size}/apps/plimsoll${path.extname(icon)}`);
  const documents = path.join(tree, 'usr/share/doc/plimsoll');
  mkdirSync(documents, { recursive: true });
  writeFileSync(path.join(documents, 'copyright'), licences(HOST_TARGET, []));

  // Whatever the builder's umask was.
  run('chmod', ['-R', 'u=rwX,go=rX', tree]);
  for (const file of filesUnder(tree))
    chmodSync(path.join(tree, file), /^usr\/bin\/|plimsoll-engine$/.test(file) ? 0o755 : 0o644);
  return tree;
}
