// The .deb, the .rpm and the AppImage, each from one staged tree.

import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { RELEASE_FILE } from '../lib/release.js';
import { root, run } from '../lib/shell.js';
import { onPath } from '../lib/system-packages.js';
import { DESCRIPTION, SUMMARY, emptyWorkFolder, filesUnder, packagesDir, skip, version } from './contents.js';
import { release, stageLinux } from './linux-tree.js';

/** @param {string} tree */
const binariesIn = (tree) =>
  filesUnder(tree).filter(
    (file) => /^usr\/(bin|lib\/plimsoll)\/[^/]+$/.test(file) && !file.endsWith(RELEASE_FILE),
  );

/** @param {string} tree */
function deb(tree) {
  if (!onPath('dpkg-shlibdeps')) return skip('.deb', 'dpkg-dev is not installed.');
  const work = emptyWorkFolder('deb');
  const contents = path.join(work, 'debian/plimsoll');
  cpSync(tree, contents, { recursive: true });
  mkdirSync(path.join(contents, 'DEBIAN'), { mode: 0o755 });
  writeFileSync(
    path.join(work, 'debian/control'),
    'Source: plimsoll\n\nPackage: plimsoll\nArchitecture: amd64\n',
  );
  const binaries = binariesIn(contents).map((file) => path.join(contents, file));
  const flags = ['-O', '--ignore-missing-info', '--warnings=0', `-l${contents}/usr/lib/plimsoll`];
  const depends = execFileSync('dpkg-shlibdeps', [...flags, ...binaries], { cwd: work, encoding: 'utf8' });
  const bytes = filesUnder(tree).reduce((sum, file) => sum + statSync(path.join(tree, file)).size, 0);
  const fields = {
    Package: 'plimsoll',
    Version: version,
    Architecture: 'amd64',
    Maintainer: 'Plimsoll',
    Section: 'utils',
    Priority: 'optional',
    'Installed-Size': Math.ceil(bytes / 1024),
    Depends: `${depends.trim().replace('shlibs:Depends=', '')}, ca-certificates`,
    Recommends: 'mesa-vulkan-drivers | vulkan-icd, xdg-utils',
    Description: `${SUMMARY}\n ${DESCRIPTION}`,
  };
  const control = Object.entries(fields).map(([field, value]) => `${field}: ${value}\n`);
  writeFileSync(path.join(contents, 'DEBIAN/control'), control.join(''));
  const file = path.join(packagesDir, `plimsoll_${version}_amd64.deb`);
  run('dpkg-deb', ['--root-owner-group', '-Zxz', '--build', contents, file]);
  return file;
}

/** @param {string} tree */
function rpm(tree) {
  if (!onPath('rpmbuild')) return skip('.rpm', 'rpmbuild is not installed.');
  const work = emptyWorkFolder('rpm');
  const own = readdirSync(path.join(tree, 'usr/lib/plimsoll')).map((file) => file.replace(/\.so.*/, ''));
  const shared = filesUnder(tree).filter((file) => !/^usr\/(lib|share\/doc)\/plimsoll\//.test(file));
  const spec = `Name: plimsoll
Version: ${version}
Release: 1
Summary: ${SUMMARY}
License: MIT
Requires: ca-certificates
%global __provides_exclude_from ^/usr/lib/plimsoll/.*$
%global __requires_exclude ^(${own.join('|')})[.]so
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _binary_payload w3T.xzdio

%description
${DESCRIPTION}

%install
cp -a '${tree}/usr' %{buildroot}/

%files
/usr/lib/plimsoll
%license /usr/share/doc/plimsoll/copyright
${shared.map((file) => `/${file}`).join('\n')}
`;
  writeFileSync(path.join(work, 'plimsoll.spec'), spec);
  run('rpmbuild', ['-bb', '--quiet', '--define', `_topdir ${work}`, path.join(work, 'plimsoll.spec')]);
  const made = `plimsoll-${version}-1.x86_64.rpm`;
  renameSync(path.join(work, 'RPMS/x86_64', made), path.join(packagesDir, made));
  return path.join(packagesDir, made);
}

/**
 * Tauri's bundler knows how to take WebKit along. It downloads linuxdeploy for that.
 * @param {string} tree
 */
function appImage(tree) {
  const added = ['usr/bin/plimsoll', 'usr/lib/plimsoll', 'usr/share/doc/plimsoll', 'usr/share/mime'];
  const files = Object.fromEntries(added.map((file) => [`/${file}`, path.join(tree, file)]));
  const desktopTemplate = path.join(tree, 'usr/share/applications/plimsoll.desktop');
  const config = {
    version,
    bundle: { active: true, linux: { appimage: { files }, deb: { desktopTemplate } } },
  };
  const cli = path.join(root, 'node_modules/@tauri-apps/cli/tauri.js');
  const env = {
    ...process.env,
    // These must match the system's drivers: a bundled libwayland gives a blank window.
    LINUXDEPLOY_EXCLUDED_LIBRARIES: 'libwayland-*;libvulkan.so*',
    LD_LIBRARY_PATH: path.join(tree, 'usr/lib/plimsoll'),
  };
  const args = [
    cli,
    'bundle',
    '--bundles',
    'appimage',
    '--no-binary-patching',
    '--config',
    JSON.stringify(config),
  ];
  const { status, stderr } = spawnSync(process.execPath, args, { cwd: root, env, encoding: 'utf8' });
  if (status !== 0)
    return skip(
      'AppImage',
      `Tauri's bundler, which downloads its tools, said: ${stderr.trim().split('\n').at(-1)}`,
    );
  const folder = path.join(release, 'bundle/appimage');
  if (filesUnder(folder).some((file) => file.includes('libwayland-client')))
    return skip('AppImage', 'linuxdeploy bundled libwayland-client, which would leave the window blank.');
  const file = path.join(packagesDir, `plimsoll-${version}-x86_64.AppImage`);
  renameSync(path.join(folder, readdirSync(folder).find((made) => made.endsWith('.AppImage')) ?? ''), file);
  return file;
}

const BUNDLES = { deb, rpm, appimage: appImage };
export const LINUX_BUNDLES = Object.keys(BUNDLES);

/** @param {string[]} wanted */
export function packageLinux(wanted) {
  const tree = stageLinux();
  return Object.entries(BUNDLES).flatMap(([kind, make]) => (wanted.includes(kind) ? (make(tree) ?? []) : []));
}
