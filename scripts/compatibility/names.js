// The names that programs pass or branch on: commands, flags, setting keys, error codes and other words.

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { built, root } from '../lib/shell.js';

/** @typedef {import('./shapes.js').Shape} Shape */
/** @typedef {import('./shapes.js').Shapes} Shapes */

/** The generated types whose words appear in the command line's JSON. */
const ENUMERATIONS = [
  'Code',
  'Ability',
  'DeviceKind',
  'Drafter',
  'FinishReason',
  'ImportOutcome',
  'Phase',
  'Reread',
  'Source',
  'StepName',
  'StepOutcome',
  'TokenKept',
  'TuneStatus',
  'TuneVerdict',
  'Verdict',
  'Workload',
];

/** Callers leave these flags out and count on the outcome. */
const KEPT_DEFAULTS = ['--port', '--host', '--format', '--shell'];

/** @param {string} file */
const read = (file) => readFileSync(path.join(root, file), 'utf8');

/**
 * What `--help` lists, for a command and all below it.
 * @param {string[]} command
 * @returns {Shapes}
 */
export function commands(command = []) {
  const help = execFileSync(built('plimsoll'), [...command, '--help'], { encoding: 'utf8' });
  const linesOf = (/** @type {string} */ heading) =>
    help.split(`\n${heading}:\n`)[1]?.split('\n\n')[0].trim().split('\n') ?? [];
  const firstWord = (/** @type {string} */ line) => line.trim().split(' ')[0];

  /** @type {Shape} */
  const shape = {};
  linesOf('Arguments').forEach((line, index) => {
    const name = firstWord(line);
    // A required argument may become optional, but not the reverse.
    shape[`argument ${index + 1}`] = name.startsWith('<') ? 'required | optional' : 'optional';
    if (name.endsWith('...')) shape[`argument ${index + 1}...`] = 'repeats';
  });
  for (const line of linesOf('Options')) {
    const [, short, flag, value] = /^\s*(?:(-\w), )?(--[\w-]+)( <)?/.exec(line) ?? [];
    if (!flag) throw new Error(`This line of --help is not understood: ${line}`);
    const remark = (/** @type {string} */ label) => new RegExp(`\\[${label}: ([^\\]=]+)`).exec(line)?.[1];
    shape[flag] = value ? 'value' : 'switch';
    if (short) shape[short] = flag;
    for (const word of remark('possible values')?.split(', ') ?? []) shape[`${flag}=${word}`] = 'word';
    const [variable, usual] = [remark('env'), remark('default')];
    if (variable) shape[`$${variable}`] = flag;
    if (usual && KEPT_DEFAULTS.includes(flag)) shape[`${flag} by default`] = usual;
  }
  const below = linesOf('Commands')
    .map(firstWord)
    .filter((name) => name !== 'help');
  return Object.assign(
    { [['plimsoll', ...command, '--help'].join(' ')]: shape },
    ...below.map((name) => commands([...command, name])),
  );
}

/**
 * Each key with the kind of its value and its words, from the generated reference.
 * @returns {Shapes}
 */
export function settingKeys() {
  /** @type {Shape} */
  const shape = {};
  for (const [, key, takes] of read('docs/settings.md').matchAll(/^\| `([\w-]+)` \| (.+?) \|/gm)) {
    const kind = /^one of|whole number|number|list|path|true or false|JSON object|names|text/.exec(
      takes,
    )?.[0];
    if (!kind) throw new Error(`What ${key} takes is not understood: ${takes}`);
    shape[key] = kind;
    const words = /(?:^one of|, or) (.+?)(?:, or several.*| \(.*)?$/.exec(takes)?.[1].split(', ');
    for (const word of words ?? []) shape[`${key}=${word}`] = 'word';
  }
  return { 'setting keys': shape };
}

/** @returns {Shapes} */
export function enumerations() {
  const types = read('ui/src/bridge/types.ts').replaceAll(/\/\*\*.*?\*\//gs, '');
  return Object.fromEntries(
    ENUMERATIONS.map((name) => {
      const union = new RegExp(`^export type ${name} = ([^;]+);`, 'm').exec(types)?.[1];
      if (!union) throw new Error(`There is no generated type ${name}`);
      const words = [...union.matchAll(/"([\w-]+)"(?!:)/g)].map(([, word]) => [word, 'word']);
      return [`words of ${name}`, Object.fromEntries(words)];
    }),
  );
}
