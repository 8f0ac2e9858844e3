// What the app costs while it does nothing.

import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Window, startDisplay } from '../../ui/e2e/driver.js';
import { descendants, endAll, until } from '../../ui/e2e/processes.js';
import { ask, byId, waitUntilChecked } from '../../ui/e2e/steps.js';
import { fixture, scratchFolder } from '../lib/programs.js';
import { built } from '../lib/shell.js';
import { interleave } from './results.js';

const ROUNDS = 3;
const SETTLE_MS = 6000;
const IDLE_MS = 10_000;
const CLOCK_TICK_MS = 10;
// The app sets these for itself; the peer gets them too, so that both run the same WebKit.
const WEBKIT = { WEBKIT_DISABLE_DMABUF_RENDERER: '1', JSC_useBaselineJIT: '0', JSC_useDFGJIT: '0' };

/** @param {number} pid */
function cpuMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) * CLOCK_TICK_MS;
}

/** @param {number} pid */
const pssMiB = (pid) =>
  Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1]) / 1024;

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** @param {Window} window */
async function idlePercent(window) {
  await sleep(SETTLE_MS);
  // By process, since one that ends meanwhile would take its earlier time out of a sum.
  const before = new Map(window.processes().map(({ pid }) => [pid, cpuMs(pid)]));
  await sleep(IDLE_MS);
  return (100 * sum(window.processes().map(({ pid }) => cpuMs(pid) - (before.get(pid) ?? 0)))) / IDLE_MS;
}

/**
 * Started without the driver, which would share pages with it.
 * @param {string} program
 * @param {string} home
 * @param {number} engines How many it must have running.
 */
async function memoryWithoutEngine(program, home, engines) {
  const display = await startDisplay();
  const env = { ...display.env, ...WEBKIT, PLIMSOLL_HOME: home, XDG_DATA_HOME: home };
  const pid = spawn(program, { env, stdio: 'ignore' }).pid ?? NaN;
  const isEngine = (/** @type {{ name: string }} */ { name }) => name === 'plimsoll-engine';
  try {
    await sleep(SETTLE_MS);
    // The engine that makes plans and times the devices ends once it has been idle for a while.
    await until(`${engines} engines`, () => descendants(pid).filter(isEngine).length === engines);
    const others = descendants(pid).filter((child) => !isEngine(child));
    if (!others.some(({ name }) => name.startsWith('WebKitWeb'))) throw new Error(`${program} shows no page`);
    return sum([pid, ...others.map((child) => child.pid)].map(pssMiB));
  } finally {
    await endAll([pid, ...descendants(pid).map((child) => child.pid)]);
    display.stop();
  }
}

export async function footprint() {
  const home = scratchFolder();
  const window = await Window.open({ home, args: [fixture('smol-360m')] });
  /** @param {string} view */
  const idleIn = (view) => async () => {
    await window.click('nav button', view);
    return idlePercent(window);
  };
  let idle;
  try {
    // Not skipped: the starts below are idle only if they remember a verdict.
    await waitUntilChecked(window);
    await ask(window, 'Write a Python function that adds two numbers.');
    idle = await interleave(ROUNDS, { inChat: idleIn('Chat'), onDashboard: idleIn('Dashboard') });
  } finally {
    await window.close();
  }
  const memory = await interleave(ROUNDS, {
    ours: () => memoryWithoutEngine(built('plimsoll-desktop'), home, 1),
    peer: () => memoryWithoutEngine(built('examples/empty_window'), scratchFolder(), 0),
  });
  return [
    { name: 'Idle in a chat, model loaded', unit: '% of a core', ours: idle.inChat, atMost: 2 },
    { name: 'Idle on the dashboard, model loaded', unit: '% of a core', ours: idle.onDashboard, atMost: 2 },
    {
      name: 'Memory without the engine against an empty Tauri window',
      unit: 'MiB PSS',
      ...memory,
      atMost: 1.3,
    },
  ];
}

export async function startUp() {
  /** @type {(binary: string, usableOnce: string) => () => Promise<number>} */
  const timeOf = (binary, usableOnce) => {
    const home = scratchFolder();
    return async () => {
      const env = { ...WEBKIT, XDG_DATA_HOME: home };
      const window = await Window.open({ home, env, binary, usableOnce });
      await window.close();
      return window.startMs;
    };
  };
  const times = await interleave(15, {
    ours: timeOf(built('plimsoll-desktop'), byId('get-starter')),
    peer: timeOf(built('examples/empty_window'), '#empty'),
  });
  return [
    { name: 'Start-up until usable, against an empty Tauri window', unit: 'ms', ...times, atMost: 1.3 },
  ];
}
