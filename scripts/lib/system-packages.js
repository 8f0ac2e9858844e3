// The system packages that building and testing need: found by what they do, named for each system.

import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { fail, isWindows, probe, run } from './shell.js';

/**
 * @typedef {'apt' | 'dnf' | 'pacman' | 'zypper' | 'winget'} Manager
 * @typedef {{ present: () => boolean } & Partial<Record<Manager, string>>} Need
 */

/** @param {string} program */
export const onPath = (program) =>
  (process.env.PATH ?? '')
    .split(path.delimiter)
    .some((folder) => existsSync(path.join(folder, isWindows ? `${program}.exe` : program)));

/** @param {string} name */
const hasLibrary = (name) => probe('pkg-config', '--exists', name) !== undefined;

/** @param {string} name */
const onLinux = (name) => ({ apt: name, dnf: name, pacman: name, zypper: name });

function hasLibclang() {
  if (process.env.LIBCLANG_PATH) return true;
  if (isWindows) return existsSync(path.join(process.env.ProgramFiles ?? '', 'LLVM/bin/libclang.dll'));
  const llvm = readdirSync('/usr/lib').filter((name) => name.startsWith('llvm'));
  const folders = ['/usr/lib', '/usr/lib64', ...llvm.map((name) => `/usr/lib/${name}/lib`)].filter(
    existsSync,
  );
  return folders.some((folder) => readdirSync(folder).some((name) => name.startsWith('libclang.so')));
}

function hasCompiler() {
  if (!isWindows) return onPath('c++');
  const vswhere = path.join(
    process.env['ProgramFiles(x86)'] ?? '',
    'Microsoft Visual Studio/Installer/vswhere.exe',
  );
  const tools = 'Microsoft.VisualStudio.Component.VC.Tools.x86.x64';
  return Boolean(
    probe(vswhere, '-products', '*', '-requires', tools, '-property', 'installationPath')?.trim(),
  );
}

/** @type {Need[]} */
export const forBuilding = [
  {
    present: hasCompiler,
    apt: 'build-essential',
    dnf: 'gcc-c++',
    pacman: 'base-devel',
    zypper: 'gcc-c++',
    winget:
      'Microsoft.VisualStudio.2022.BuildTools --override "--passive --wait --includeRecommended --add Microsoft.VisualStudio.Workload.VCTools"',
  },
  { present: () => onPath('cmake'), ...onLinux('cmake'), winget: 'Kitware.CMake' },
  {
    present: () => onPath('ninja'),
    ...onLinux('ninja'),
    apt: 'ninja-build',
    dnf: 'ninja-build',
    winget: 'Ninja-build.Ninja',
  },
  { present: () => onPath('ccache'), ...onLinux('ccache') },
  { present: () => onPath('patch'), ...onLinux('patch') },
  {
    present: () => onPath('pkg-config'),
    ...onLinux('pkgconf'),
    apt: 'pkg-config',
    dnf: 'pkgconf-pkg-config',
  },
  {
    present: hasLibclang,
    ...onLinux('clang-devel'),
    apt: 'clang libclang-dev',
    pacman: 'clang',
    winget: 'LLVM.LLVM',
  },
  {
    present: () => hasLibrary('webkit2gtk-4.1'),
    apt: 'libwebkit2gtk-4.1-dev',
    dnf: 'webkit2gtk4.1-devel',
    pacman: 'webkit2gtk-4.1',
    zypper: 'webkit2gtk3-devel',
  },
  {
    present: () => hasLibrary('dbus-1'),
    apt: 'libdbus-1-dev',
    dnf: 'dbus-devel',
    pacman: 'dbus',
    zypper: 'dbus-1-devel',
  },
];

/** @type {Need[]} */
export const forVulkan = [
  {
    present: () => onPath('glslc'),
    ...onLinux('shaderc'),
    apt: 'glslc',
    dnf: 'glslc',
    winget: 'KhronosGroup.VulkanSDK',
  },
  {
    present: () => hasLibrary('vulkan'),
    apt: 'libvulkan-dev',
    dnf: 'vulkan-loader-devel',
    pacman: 'vulkan-devel',
    zypper: 'vulkan-devel',
  },
  {
    present: () => existsSync('/usr/include/spirv'),
    ...onLinux('spirv-headers'),
    dnf: 'spirv-headers-devel',
  },
];

function hasLavapipe() {
  const drivers = '/usr/share/vulkan/icd.d';
  return existsSync(drivers) && readdirSync(drivers).some((name) => name.startsWith('lvp_icd'));
}

/** @type {Need[]} */
export const forTesting = [
  {
    present: hasLavapipe,
    apt: 'mesa-vulkan-drivers',
    dnf: 'mesa-vulkan-drivers',
    pacman: 'vulkan-swrast',
    zypper: 'libvulkan_lvp',
  },
  {
    present: () => onPath('WebKitWebDriver'),
    apt: 'webkit2gtk-driver',
    dnf: 'webkitgtk6.0',
    pacman: 'webkitgtk-6.0',
    zypper: 'webkit2gtk4-minibrowser',
  },
  {
    present: () => onPath('Xvfb'),
    apt: 'xvfb',
    dnf: 'xorg-x11-server-Xvfb',
    pacman: 'xorg-server-xvfb',
    zypper: 'xorg-x11-server-Xvfb',
  },
  { present: () => onPath('xdotool'), ...onLinux('xdotool') },
  { present: () => onPath('dbus-daemon'), ...onLinux('dbus-daemon'), pacman: 'dbus' },
  { present: () => onPath('gnome-keyring-daemon'), ...onLinux('gnome-keyring') },
  { present: () => onPath('gdbus'), ...onLinux('glib2'), apt: 'libglib2.0-bin', zypper: 'glib2-tools' },
];

/** @type {Need[]} */
export const forPackaging = [
  {
    present: () => onPath('rpmbuild'),
    apt: 'rpm',
    dnf: 'rpm-build',
    pacman: 'rpm-tools',
    zypper: 'rpm-build',
  },
  { present: () => onPath('patchelf'), ...onLinux('patchelf') },
  { present: () => onPath('makensis'), winget: 'NSIS.NSIS' },
];

/** @returns {Manager | undefined} */
function findManager() {
  if (isWindows) return 'winget';
  if (onPath('apt-get')) return 'apt';
  return /** @type {const} */ (['dnf', 'pacman', 'zypper']).find(onPath);
}

/**
 * @param {Need[]} needs
 * @param {{ optional?: boolean }} [options] Whether to go on without those that cannot be installed from here.
 */
export function ensureSystemPackages(needs, { optional = false } = {}) {
  const manager = findManager();
  const missing = needs.flatMap((need) => {
    const name = need[manager ?? 'apt'];
    return name && !need.present() ? [name] : [];
  });
  if (missing.length === 0) return;
  if (manager === 'apt') return installWithApt(missing.flatMap((names) => names.split(' ')));
  if (optional) return;
  const commands = {
    dnf: `sudo dnf install ${missing.join(' ')}`,
    pacman: `sudo pacman -S --needed ${missing.join(' ')}`,
    zypper: `sudo zypper install ${missing.join(' ')}`,
    winget: missing.map((id) => `winget install --exact --id ${id}`).join('\n  '),
  };
  if (!manager) fail(`Install your system's equivalents of these Debian packages: ${missing.join(' ')}`);
  fail(
    `Some system packages are missing. Install them, then run this again in a new terminal:\n\n  ${commands[manager]}\n`,
  );
}

/** @param {string[]} packages */
function installWithApt(packages) {
  const apt = ['env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get'];
  const [program, ...prefix] = process.getuid?.() === 0 ? apt : ['sudo', ...apt];
  console.log(`Installing system packages: ${packages.join(' ')}`);
  run(program, [...prefix, 'update']);
  run(program, [...prefix, 'install', '--yes', '--no-install-recommends', ...packages]);
}
