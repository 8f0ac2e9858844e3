// The Windows folder, its portable zip and its installer, from a native build or a cross-build.

import { cpSync, existsSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { writeReleaseFile } from '../lib/release.js';
import { fail, isWindows, probe, root, run } from '../lib/shell.js';
import { onPath } from '../lib/system-packages.js';
import {
  TAR,
  emptyWorkFolder,
  filesUnder,
  modulesIn,
  packagesDir,
  packagingFile,
  skip,
  version,
} from './contents.js';
import { licences, runtimeLicence } from './licences.js';
import { publishedPacks } from './pack-archive.js';

/** Parts of every Windows 10. The Visual C++ runtime is not among them. */
const OF_WINDOWS = new Set(
  `advapi32 bcrypt bcryptprimitives cfgmgr32 combase comctl32 comdlg32 crypt32 dbghelp dwmapi dxcore dxgi gdi32 imm32
   iphlpapi kernel32 ktmw32 msimg32 msvcrt ncrypt netapi32 ntdll ole32 oleaut32 pdh powrprof propsys psapi rpcrt4 secur32 setupapi
   shell32 shlwapi ucrtbase user32 userenv uxtheme version winmm ws2_32`.split(/\s+/),
);
/** Vulkan cannot work without a card's driver, which brings this. */
const OF_DRIVERS = /^vulkan-1\.dll$/i;

/** @param {string} dll */
export const isOfWindows = (dll) =>
  /^(api|ext)-ms-win-/i.test(dll) || OF_WINDOWS.has(dll.toLowerCase().replace('.dll', ''));

/** @param {string} file */
export function importsOf(file) {
  const llvm = path.join(process.env.ProgramFiles ?? '', 'LLVM/bin/llvm-objdump.exe');
  const headers =
    probe(isWindows ? llvm : 'x86_64-w64-mingw32-objdump', '-p', file) ??
    fail(`objdump cannot read ${file}.`);
  return [...headers.matchAll(/DLL Name: (\S+)/g)].map(([, name]) => name);
}

/**
 * @param {string} release The build's folder.
 * @param {string} target
 * @param {string[]} runtimeFolders Where the compiler's DLLs are.
 */
function stage(release, target, runtimeFolders) {
  const folder = path.join(emptyWorkFolder('windows'), 'Plimsoll');
  const wanted = new Set([
    'plimsoll.exe',
    'plimsoll-desktop.exe',
    'plimsoll-engine.exe',
    ...modulesIn(release),
  ]);
  const runtimes = [];
  // A set's iterator also visits what is added meanwhile.
  for (const name of wanted) {
    const places = [release, ...runtimeFolders].map((place) => path.join(place, name));
    const found =
      places.find(existsSync) ?? fail(`${name} is needed, and is neither built nor part of Windows.`);
    cpSync(realpathSync(found), path.join(folder, name));
    if (found !== places[0]) runtimes.push(runtimeLicence(realpathSync(found)));
    for (const dll of importsOf(found)) if (!isOfWindows(dll) && !OF_DRIVERS.test(dll)) wanted.add(dll);
  }
  if (!isWindows)
    run('x86_64-w64-mingw32-strip', [
      '--strip-unneeded',
      ...[...wanted].filter((name) => !name.startsWith('WebView2')).map((name) => path.join(folder, name)),
    ]);
  writeFileSync(path.join(folder, 'LICENCES.txt'), licences(target, runtimes));
  writeReleaseFile(folder, { target, packs: publishedPacks(target) });
  return folder;
}

/**
 * @param {string} folder
 * @param {string} file
 */
function zip(folder, file) {
  rmSync(file, { force: true });
  const [program, ...flags] = isWindows ? [TAR, '-a', '-c', '-f'] : ['zip', '-q', '-r'];
  execFileSync(program, [...flags, file, path.basename(folder)], { cwd: path.dirname(folder) });
  return file;
}

/**
 * @param {string} folder
 * @param {string} file
 */
function installer(folder, file) {
  const installed = path.join(process.env['ProgramFiles(x86)'] ?? '', 'NSIS/makensis.exe');
  const makensis = onPath('makensis') ? 'makensis' : existsSync(installed) && installed;
  if (!makensis) return skip('installer', 'NSIS is not installed.');
  const folders = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter(
    (name) => !filesUnder(folder).includes(name),
  );
  /** @type {(command: string) => (name: string) => string} */
  const line = (command) => (name) => `${command} "$INSTDIR\\${name.replaceAll('/', '\\')}"\n`;
  const removals = path.join(path.dirname(folder), 'removals.nsh');
  writeFileSync(
    removals,
    [...filesUnder(folder).map(line('Delete')), ...folders.toReversed().map(line('RMDir'))].join(''),
  );
  const defines = {
    VERSION: version,
    FILES: folder,
    ICON: path.join(root, 'icons/icon.ico'),
    OUTPUT: file,
    REMOVALS: removals,
  };
  run(makensis, [
    '-V2',
    '-WX',
    ...Object.entries(defines).map(([name, value]) => `-D${name}=${value}`),
    packagingFile('installer.nsi'),
  ]);
  return file;
}

/** @type {(...args: Parameters<typeof stage>) => string[]} */
export const packageWindows = (release, target, runtimeFolders) => {
  const folder = stage(release, target, runtimeFolders);
  const stem = path.join(packagesDir, `plimsoll-${version}-windows-x64`);
  return [zip(folder, `${stem}.zip`), installer(folder, `${stem}-setup.exe`) ?? []].flat();
};
