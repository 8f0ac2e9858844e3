// A minimal Debian system in a folder, for trying a package where none of our tools are.

import { existsSync, rmSync } from 'node:fs';
import path from 'node:path';
import { cacheDir, fail, probe, run, whenChanged } from './shell.js';
import { ensureSystemPackages, onPath } from './system-packages.js';

/**
 * It has the user 1000.
 * @param {string} name
 * @param {string} contents It is made again when this changes, so that it holds nothing else.
 */
export function debianRoot(name, contents) {
  if (process.getuid?.() !== 0 || !onPath('apt-get')) fail('This needs root, on Debian.');
  ensureSystemPackages([{ present: () => existsSync('/usr/sbin/debootstrap'), apt: 'debootstrap' }]);
  const system = path.join(cacheDir, name);
  /** @param {...string} command */
  const asRoot = (...command) => run('chroot', [system, ...command], { DEBIAN_FRONTEND: 'noninteractive' });
  whenChanged(`${system}.stamp`, contents, () => {
    rmSync(system, { recursive: true, force: true });
    const mirrors = probe('apt-get', 'indextargets', '--format', '$(REPO_URI) $(RELEASE)', 'Origin: Debian');
    const [address, suite] = mirrors?.split('\n')[0].split(' ') ?? fail('apt names no Debian mirror.');
    run('/usr/sbin/debootstrap', ['--variant=minbase', suite, system, address]);
    asRoot('useradd', '--create-home', '--uid', '1000', 'user');
  });
  return {
    system,
    asRoot,
    /** @param {string} file */
    inRoot: (file) => path.join(system, file),
    /** @param {string} name */
    install(name) {
      asRoot('apt-get', 'update');
      const flags = [
        '--yes',
        '--reinstall',
        '--no-install-recommends',
        '-o',
        'Dpkg::Options::=--force-unsafe-io',
      ];
      asRoot('apt-get', 'install', ...flags, name);
    },
  };
}
