// Tools from conda-forge, where the system's are too old or missing.

import { existsSync, readFileSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { cacheDir, fail, isWindows, run, whenChanged } from './shell.js';
import { onPath } from './system-packages.js';

export const findConda = () => (isWindows ? undefined : ['micromamba', 'mamba', 'conda'].find(onPath));

/**
 * A folder in the cache that holds `packages`.
 * @param {string} name
 * @param {string[]} packages
 * @param {string[]} [flags]
 */
export function condaFolder(name, packages, flags = []) {
  const folder = path.join(cacheDir, name);
  whenChanged(path.join(folder, 'packages.stamp'), packages.join(' '), () => {
    const conda = findConda() ?? fail(`Install micromamba, to get ${packages.join(', ')} from conda-forge.`);
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    run(conda, ['create', '--yes', '--quiet', '--prefix', folder, ...channel, ...flags, ...packages]);
  });
  return folder;
}

/**
 * The folder with the licence of the conda package that a file came from. Conda leaves that in its own cache.
 * @param {string} file
 * @returns {string | undefined}
 */
export function condaLicencesOf(file, prefix = path.dirname(file)) {
  const records = path.join(prefix, 'conda-meta');
  if (!existsSync(records))
    return prefix === path.dirname(prefix) ? undefined : condaLicencesOf(file, path.dirname(prefix));
  /** @type {{ files: string[], extracted_package_dir: string } | undefined} */
  const owner = readdirSync(records)
    .filter((name) => name.endsWith('.json'))
    .map((name) => JSON.parse(readFileSync(path.join(records, name), 'utf8')))
    .find(({ files }) => files.includes(path.relative(prefix, file)));
  return owner && path.join(owner.extracted_package_dir, 'info/licenses');
}
