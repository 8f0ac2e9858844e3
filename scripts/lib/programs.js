// Our command line, and the tools that llama.cpp's build leaves beside its libraries.

import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { built, isWindows, targetDir } from './shell.js';

/** @type {string[]} */
const scratchFolders = [];
process.once('exit', () =>
  scratchFolders.forEach((folder) => rmSync(folder, { recursive: true, force: true })),
);

/** A folder that is removed when the script ends. */
export function scratchFolder() {
  const folder = mkdtempSync(path.join(tmpdir(), 'plimsoll-'));
  scratchFolders.push(folder);
  return folder;
}

/** @param {string} name */
export const fixture = (name) =>
  execFileSync(built('plimsoll-fixtures'), [name], { encoding: 'utf8' }).trim();

/** @param {Record<string, string | number | boolean>} settings */
export const setFlags = (settings) =>
  Object.entries(settings).flatMap(([key, value]) => ['--set', `${key}=${value}`]);

/**
 * The object that `plimsoll --json` prints. A failure throws.
 * @param {string} home
 * @param {string[]} args
 * @param {string} [input]
 */
export function plimsoll(home, args, input) {
  const env = { ...process.env, PLIMSOLL_HOME: home };
  const { status, stdout, stderr } = spawnSync(built('plimsoll'), [...args, '--json'], {
    env,
    input,
    maxBuffer: Infinity,
    encoding: 'utf8',
  });
  if (status !== 0) throw new Error(`plimsoll ${args[0]} failed: ${stdout}${stderr}`);
  return JSON.parse(stdout);
}

/** The folders in which this project's llama.cpp was built. */
export function llamaBuilds() {
  // On Windows the crate keeps its paths short by building in one folder for all projects.
  const parent = isWindows
    ? path.join(process.env.LOCALAPPDATA ?? '', 'llcb')
    : path.join(targetDir, 'llama-cmake-cache');
  const isOurs = (/** @type {string} */ folder) => {
    const cache = path.join(folder, 'build/CMakeCache.txt');
    return (
      !isWindows ||
      (existsSync(cache) && readFileSync(cache, 'utf8').includes(targetDir.replaceAll('\\', '/')))
    );
  };
  return (existsSync(parent) ? readdirSync(parent) : [])
    .map((name) => path.join(parent, name))
    .filter(isOurs);
}

/** @param {string} name */
export function llamaTool(name) {
  const file = isWindows ? `bin/${name}.exe` : `build/bin/${name}`;
  const tool = llamaBuilds()
    .map((folder) => path.join(folder, file))
    .find(existsSync);
  if (!tool) throw new Error(`The build of llama.cpp has no ${name}`);
  return tool;
}

/**
 * The tokens per second of one llama-bench test, after its own warm-up.
 * @param {string} model
 * @param {(string | number)[]} args
 * @returns {number}
 */
export function llamaBench(model, args, program = llamaTool('llama-bench')) {
  const all = ['-m', model, '-r', '1', '-o', 'json', ...args.map(String)];
  const output = execFileSync(program, all, {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  return JSON.parse(output)[0].avg_ts;
}

/**
 * The first token comes from the prompt's logits, so it is not counted.
 * @param {{ generated_tokens: number, generation_seconds: number }} reply
 */
export const generationSpeed = (reply) => (reply.generated_tokens - 1) / reply.generation_seconds;

/** For measuring speed, so that every prompt is read. */
export const NOTHING_SAVED = { 'cache-ram': 0, 'cache-disk': 0 };

/**
 * An interactive `plimsoll chat`, so that the model stays loaded between replies.
 * @param {string} model
 * @param {Record<string, string | number | boolean>} settings
 */
export function openChat(model, settings, home = scratchFolder()) {
  const env = { ...process.env, PLIMSOLL_HOME: home };
  const args = ['chat', '--json', '--model', model, ...setFlags({ ...NOTHING_SAVED, ...settings })];
  const chat = spawn(built('plimsoll'), args, { env, stdio: ['pipe', 'pipe', 'ignore'] });
  const replies = createInterface(chat.stdout)[Symbol.asyncIterator]();
  /** @param {string} lines */
  async function answer(lines) {
    chat.stdin.write(`${lines}\n`);
    const reply = JSON.parse((await replies.next()).value);
    if (reply.error) throw new Error(reply.error.message);
    return reply;
  }
  return {
    pid: chat.pid ?? NaN,
    /** @param {string} prompt The first message of a new chat, on one line. */
    ask: (prompt) => answer(`/new\n${prompt}`),
    /** @param {{ role: string, content: string }[]} messages */
    replyTo(messages) {
      const file = path.join(home, 'messages.json');
      writeFileSync(file, JSON.stringify(messages));
      return answer(`/open ${file}`);
    },
    ended: once(chat, 'exit'),
    close: () => chat.stdin.end(),
  };
}
