// Finding and waiting for the processes that a test has started.

import { once } from 'node:events';
import { readFileSync, readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Polls until `check` gives something, and returns it. The limit only ends a test that has hung.
 * @template T
 * @param {string} what
 * @param {() => T | Promise<T>} check
 * @returns {Promise<NonNullable<Exclude<T, false>>>}
 */
export async function until(
  what,
  check,
  { seconds = Number(process.env.PATIENCE_SECONDS ?? 120), every = 100 } = {},
) {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    const result = await check();
    if (result) return /** @type {NonNullable<Exclude<T, false>>} */ (result);
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}`);
    await sleep(every);
  }
}

/**
 * Undefined once the process has ended.
 * @param {number} pid
 */
export function processInfo(pid) {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const nameEnd = stat.lastIndexOf(')');
    const fields = stat.slice(nameEnd + 2).split(' ');
    if (fields[0] === 'Z') return undefined;
    return { pid, name: stat.slice(stat.indexOf('(') + 1, nameEnd), parent: Number(fields[1]) };
  } catch {
    return undefined;
  }
}

/**
 * @param {number} pid
 * @returns {{ pid: number, name: string }[]}
 */
export function descendants(pid) {
  const all = readdirSync('/proc').flatMap((name) =>
    /^\d+$/.test(name) ? (processInfo(Number(name)) ?? []) : [],
  );
  /** @type {(parent: number) => typeof all} */
  const below = (parent) =>
    all.filter((info) => info.parent === parent).flatMap((info) => [info, ...below(info.pid)]);
  return below(pid);
}

/** @param {number[]} pids */
export async function endAll(pids) {
  for (const pid of pids) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch {
      // It has ended by itself.
    }
  }
  await until('the processes to end', () => !pids.some(processInfo));
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  await once(server.close(), 'close');
  return port;
}
