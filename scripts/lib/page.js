// The window's page, which the desktop program embeds from ui/dist.

import { cpSync, existsSync, readFileSync, readdirSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { npm, root } from './shell.js';

const STAGED = 'node_modules/.page';

/** @param {string} folder */
function contents(folder) {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  const files = names.filter((name) => statSync(path.join(folder, name)).isFile());
  return new Map(files.map((name) => [name, readFileSync(path.join(folder, name))]));
}

/** An unchanged page keeps its files: cargo goes by their times, and would compile the window again. */
export function buildPage() {
  const [staged, embedded] = [path.join(root, STAGED), path.join(root, 'ui/dist')];
  npm('run', 'ui:build', '--', '--outDir', `../${STAGED}`, '--emptyOutDir');
  if (existsSync(embedded) && isDeepStrictEqual(contents(staged), contents(embedded))) return;
  rmSync(embedded, { recursive: true, force: true });
  cpSync(staged, embedded, { recursive: true });
}
