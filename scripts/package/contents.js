// What goes into a package, on either system.

import { mkdirSync, readFileSync, readdirSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { isWindows, root, targetDir } from '../lib/shell.js';

/** @type {string} */
export const version = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8')).version;
export const SUMMARY = 'A control panel for local language models';
export const DESCRIPTION =
  'Plans the memory before loading a model, tries the settings, and explains every failure with a fix.';
export const packagesDir = path.join(targetDir, 'packages');
/** On Windows, Git's `tar` may come first on the path, and takes a drive's letter for a host. */
export const TAR = isWindows ? path.join(process.env.SystemRoot ?? '', 'System32/tar.exe') : 'tar';

/** @param {string} name */
export const packagingFile = (name) => path.join(root, 'src-tauri/packaging', name);

/**
 * The backends that the engine loads at run time, which no list of imports names.
 * @param {string} release The build's folder.
 */
export const modulesIn = (release) =>
  readdirSync(release).filter((name) => /^(lib)?ggml-(?!base)[\w-]+\.(so|dll)$/.test(name));

/** @param {string} name */
export function emptyWorkFolder(name) {
  const folder = path.join(packagesDir, 'work', name);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  return folder;
}

/**
 * The files under a folder, relative to it.
 * @param {string} folder
 */
export const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => !entry.isDirectory())
    .map((entry) => path.relative(folder, path.join(entry.parentPath, entry.name)));

/**
 * @param {string} bundle
 * @param {string} reason
 */
export const skip = (bundle, reason) => console.log(`\nSkipped the ${bundle}: ${reason}`);

/** @param {string[]} files */
export const listPackages = (files) =>
  console.log(
    ['', ...files.map((file) => `${file} (${(statSync(file).size / 1e6).toFixed(1)} MB)`)].join('\n'),
  );
