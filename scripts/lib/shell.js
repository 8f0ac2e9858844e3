// Running other programs. The scripts are plain JavaScript, typed through JSDoc, because they run
// before anything is installed.

import { spawn, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { constants, homedir, setPriority } from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const isWindows = process.platform === 'win32';
export const targetDir = path.resolve(root, process.env.CARGO_TARGET_DIR ?? 'target');

export const cacheDir = path.join(
  process.env.XDG_CACHE_HOME ?? path.join(homedir(), '.cache'),
  'plimsoll-dev',
);

/** @param {string} name */
export const built = (name) => path.join(targetDir, 'release', isWindows ? `${name}.exe` : name);

/**
 * @param {string} message
 * @returns {never}
 */
export function fail(message) {
  console.error(`\n${message}`);
  process.exit(1);
}

/**
 * Runs a program in view, and ends the script if it fails.
 * @param {string} program
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 */
export function run(program, args, env = {}) {
  const line = [program, ...args].join(' ');
  console.log(`\n> ${line}`);
  const { status, error } = spawnSync(program, args, {
    cwd: root,
    stdio: 'inherit',
    env: { ...process.env, ...env },
  });
  if (status !== 0) fail(`Failed: ${line}${error ? ` (${error.message})` : ''}`);
}

/**
 * Through Node itself where possible, since on Windows npm is a batch file.
 * @param {string[]} args
 * @returns {[string, string[]]}
 */
export function npmCommand(args) {
  const cli = process.env.npm_execpath;
  return cli ? [process.execPath, [cli, ...args]] : ['npm', args];
}

/** @param {...string} args */
export const npm = (...args) => run(...npmCommand(args));

/**
 * Starts a program at the lowest priority. The function that it returns waits for the program, shows its
 * output, and ends the script if it failed.
 * @param {string} program
 * @param {string[]} args
 */
export function runWhenIdle(program, args) {
  const line = [program, ...args].join(' ');
  const child = spawn(program, args, { cwd: root, stdio: ['ignore', 'pipe', 'pipe'] });
  if (child.pid) setPriority(child.pid, constants.priority.PRIORITY_LOW);
  const ended = Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]);
  return async () => {
    const [[status], output, errors] = await ended;
    console.log(`\n> ${line}\n${output}${errors}`);
    if (status !== 0) fail(`Failed: ${line}`);
  };
}

/**
 * A program's output, or undefined if it is missing or fails.
 * @param {string} program
 * @param {...string} args
 */
export function probe(program, ...args) {
  const { status, stdout } = spawnSync(program, args, { cwd: root, encoding: 'utf8', maxBuffer: 2 ** 28 });
  return status === 0 ? stdout : undefined;
}

/**
 * Does `work` unless it was last done for the same `inputs`.
 * @param {string} stampFile
 * @param {string} inputs
 * @param {() => void} work
 */
export function whenChanged(stampFile, inputs, work) {
  const stamp = createHash('sha256').update(inputs).digest('hex');
  if (existsSync(stampFile) && readFileSync(stampFile, 'utf8') === stamp) return;
  work();
  mkdirSync(path.dirname(stampFile), { recursive: true });
  writeFileSync(stampFile, stamp);
}

/** The tests and benchmarks then mean the same on every machine. The GPU kit is for real cards. */
export function hideGpus() {
  Object.assign(process.env, {
    GGML_VK_VISIBLE_DEVICES: ' ',
    CUDA_VISIBLE_DEVICES: '-1',
    HIP_VISIBLE_DEVICES: '-1',
  });
}

const LEADS_OUT =
  /^(XDG_(CACHE|DATA|CONFIG)_HOME$|HF_(?!ENDPOINT$)|HUGGINGFACE_|LLAMA_CACHE$|OLLAMA_|JAN_|PLIMSOLL_API_KEY$)/;

/** The tests give the program a home folder of their own, and these variables would lead it out of that folder. */
export const NOT_INHERITED = Object.fromEntries(
  Object.keys(process.env)
    .filter((name) => LEADS_OUT.test(name))
    .map((name) => [name, undefined]),
);

/** Keeps those variables from every program that is started from now on. */
export function hideOwnModels() {
  if (!isWindows) process.env.PLIMSOLL_TEST_CACHE ||= path.join(cacheDir, 'models');
  for (const name of Object.keys(NOT_INHERITED)) delete process.env[name];
}
