// The licences of everything that a package bundles, gathered from the sources that went into it.

import { existsSync, readFileSync, readdirSync, statSync } from 'node:fs';
import path from 'node:path';
import { condaLicencesOf } from '../lib/conda.js';
import { fail, probe, root } from '../lib/shell.js';

/** @typedef {{ name: string, licence: string, texts: string[] }} Work */
/** @typedef {{ id: string, name: string, version: string, license: string | null, source: string | null, manifest_path: string }} Crate */
/** @typedef {{ id: string, deps: { pkg: string, dep_kinds: { kind: string | null }[] }[] }} CrateNode */

const SHIPPED = ['plimsoll-desktop', 'plimsoll-cli', 'plimsoll-engine'];
/** These headers of llama.cpp carry their licence in a comment. */
const VENDORED = {
  'nlohmann/json': 'MIT',
  stb: 'MIT or Unlicense',
  miniaudio: 'MIT-0',
  'subprocess.h': 'Unlicense',
};

/**
 * @param {string} folder
 * @param {boolean} [recursive]
 */
export const licenceTexts = (folder, recursive = false) =>
  readdirSync(folder, { recursive, encoding: 'utf8' })
    .filter((name) => /^(licen[cs]e|copying|copyright|notice|unlicense|eula)/i.test(path.basename(name)))
    .map((name) => path.join(folder, name))
    .filter((file) => statSync(file).isFile())
    .map((file) => readFileSync(file, 'utf8').trim());

/**
 * @param {string} target
 * @returns {Work[]}
 */
function crates(target) {
  const metadata = probe(
    'cargo',
    'metadata',
    '--format-version',
    '1',
    '--locked',
    '--filter-platform',
    target,
  );
  /** @type {{ packages: Crate[], resolve: { nodes: CrateNode[] } }} */
  const { packages, resolve } = JSON.parse(metadata ?? fail('cargo metadata failed.'));
  const linked = new Set(packages.filter(({ name }) => SHIPPED.includes(name)).map(({ id }) => id));
  // A set's iterator also visits what is added meanwhile.
  for (const id of linked) {
    for (const { pkg, dep_kinds } of resolve.nodes.find((node) => node.id === id)?.deps ?? [])
      if (dep_kinds.some(({ kind }) => kind === null)) linked.add(pkg);
  }
  return packages
    .filter(({ id, source }) => linked.has(id) && source !== null)
    .map(({ name, version, license, manifest_path }) => ({
      name: `${name} ${version}${name === 'llama-cpp-sys-4' ? ', with llama.cpp and ggml' : ''}`,
      licence: license ?? 'see its text',
      texts: licenceTexts(path.dirname(manifest_path), name === 'llama-cpp-sys-4'),
    }));
}

/** @returns {Work[]} */
function pageLibraries() {
  /** @type {Record<string, { version: string, license?: string, dev?: boolean }>} */
  const locked = JSON.parse(readFileSync(path.join(root, 'package-lock.json'), 'utf8')).packages;
  return Object.entries(locked)
    .filter(
      ([folder, { dev }]) =>
        folder && (!dev || folder.endsWith('/svelte')) && existsSync(path.join(root, folder)),
    )
    .map(([folder, { version, license }]) => ({
      name: `${folder.split('node_modules/').at(-1)} ${version}`,
      licence: license ?? 'see its text',
      texts: licenceTexts(path.join(root, folder)),
    }));
}

/**
 * Each distinct text stands once, under the works that it covers.
 * @param {string} target
 * @param {Work[]} runtimes The libraries that were copied in.
 */
export function licences(target, runtimes) {
  const vendored = Object.entries(VENDORED).map(([name, licence]) => ({
    name: `${name}, in llama.cpp`,
    licence,
    texts: [],
  }));
  const works = [...crates(target), ...vendored, ...pageLibraries(), ...runtimes];
  /** @type {Map<string, string[]>} */
  const covered = new Map();
  for (const { name, texts } of works)
    for (const text of texts) covered.set(text, [...(covered.get(text) ?? []), name]);
  const list = works.map(({ name, licence }) => `${name}: ${licence}`).join('\n');
  const own = `Plimsoll\n\n${readFileSync(path.join(root, 'LICENSE'), 'utf8')}\nIt includes:\n\n${list}`;
  const texts = [...covered].map(([text, names]) => `${names.join(', ')}\n\n${text}`);
  return `${[own, ...texts].join(`\n\n${'='.repeat(78)}\n\n`)}\n`;
}

/**
 * The licence of a library that was copied in, from the nearest folder above it that has one.
 * @param {string} library
 * @returns {Work}
 */
export function runtimeLicence(library) {
  const name = path.basename(library);
  const stem = name.replace(/^lib|(64)?[_.].*$/g, '');
  const owner = probe('dpkg-query', '--search', library)?.split(':')[0];
  const prefix = path.dirname(path.dirname(library));
  const folders = [`/usr/share/doc/${owner}`, path.join(prefix, 'share/doc', stem), prefix];
  const texts = [condaLicencesOf(library) ?? [], folders]
    .flat()
    .filter(existsSync)
    .map((folder) => licenceTexts(folder))
    .find((found) => found.length > 0);
  return {
    name,
    licence: texts ? 'see its text' : "its maker's terms for redistributable files",
    texts: texts ?? [],
  };
}
