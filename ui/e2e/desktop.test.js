// What a desktop expects of an app: one window, "Open with", its size and place kept, a tray icon, and no sleep at work.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, scratchFolder } from '../../scripts/lib/programs.js';
import { built } from '../../scripts/lib/shell.js';
import { askToClose } from './close-button.js';
import { startDesktop } from './desktop-services.js';
import { open } from './harness.js';
import { REPOSITORY, startHub } from './hub.js';
import { processInfo, until } from './processes.js';
import { byId, command, sendMessage, skipCheck, waitUntilReady } from './steps.js';

const geometry = (window) =>
  window
    .xdotool('getwindowgeometry', window.onScreen())
    .match(/\d+[,x]\d+/g)
    .join(' ');
const pressClose = async (window) => askToClose(window.env.DISPLAY, Number(await window.findOnScreen()));

async function serveApi(window) {
  await command(window, 'set_api', { settings: { is_on: true, port: 0 } });
  await window.click('nav button', 'API');
  return until('the API', () => window.attribute('#api-on', 'data-url'));
}

test('a second launch hands its file to the first window, and exits', async (t) => {
  const { window } = await open(t, { env: (await startDesktop(t)).env });
  const { dir, base } = path.parse(fixture('tiny-llama'));
  const second = spawn(built('plimsoll-desktop'), [base], { cwd: dir, env: window.env, stdio: 'ignore' });
  t.after(() => second.kill('SIGKILL'));
  await until('the second launch to exit', () => second.exitCode !== null);
  assert.equal(second.exitCode, 0);
  await waitUntilReady(window);
  await window.waitFor('header button', 'tiny-llama');
});

test('the window comes back with its size and place', async (t) => {
  const { window, home } = await open(t);
  const id = await window.findOnScreen();
  window.xdotool('windowsize', id, '1000', '640', 'windowmove', id, '70', '50');
  await until('the new size', async () => (await window.run('return innerWidth')) === 1000);
  const pid = window.pidOf('plimsoll-desktop');
  await pressClose(window);
  await until('the app to exit', () => !processInfo(pid));

  const { window: again } = await open(t, { home });
  await until('the old place', () => geometry(again) === '70,50 1000x640');
});

test('while the API is on there is a tray icon, from which it serves with the window closed', async (t) => {
  const desktop = await startDesktop(t);
  const { window } = await open(t, { env: desktop.env });
  const names = () => desktop.call('org.freedesktop.DBus', '/', 'org.freedesktop.DBus.ListNames');
  assert.doesNotMatch(names(), /StatusNotifierItem/);
  await serveApi(window);
  const first = await desktop.heard('icon');
  await window.click('#api-on');
  await until('the icon to go', () => !names().includes(first));

  const url = await serveApi(window);
  const icon = await desktop.heard('icon');
  const menu = (method, ...args) =>
    desktop.call(icon, '/MenuBar', `com.canonical.dbusmenu.${method}`, ...args);
  const items = menu('GetLayout', '0', '-1', '[]');
  assert.ok(items.includes(url), items);
  const choose = (label) =>
    menu('Event', new RegExp(`\\((\\d+), \\{[^}]*'${label}'`).exec(items)[1], 'clicked', '<0>', '0');
  await pressClose(window);
  await until('the window to hide', () => !window.onScreen());
  assert.ok((await fetch(`${url}/health`)).ok);
  choose('Show Plimsoll');
  await window.findOnScreen();
  const pid = window.pidOf('plimsoll-desktop');
  choose('Quit Plimsoll');
  await until('the app to exit', () => !processInfo(pid));
});

test('on a desktop with no tray, closing the window ends the API', async (t) => {
  const desktop = await startDesktop(t);
  await desktop.stopServices();
  const { window } = await open(t, { env: desktop.env });
  await serveApi(window);
  const pid = window.pidOf('plimsoll-desktop');
  await pressClose(window);
  await until('the app to exit', () => !processInfo(pid));
});

test('the machine is kept awake for a reply and for a download, and no longer', async (t) => {
  const desktop = await startDesktop(t);
  const model = fixture('tiny-llama');
  const hub = await startHub(t, { 'tiny-Q8_0.gguf': readFileSync(model) });
  hub.faults.push('stall');
  const { window } = await open(t, {
    args: [model],
    settings: { 'ignore-eos': true, 'ctx-size': 100_000 },
    env: { ...desktop.env, HF_ENDPOINT: hub.endpoint, HOME: scratchFolder() },
  });
  await skipCheck(window);
  async function assertAwakeUntil(reason, end) {
    for (const lock of ['idle', 'sleep'])
      assert.equal(await desktop.heard(`block ${lock} for Plimsoll:`), reason);
    assert.deepEqual(desktop.lines, []);
    await end();
    for (const lock of ['idle', 'sleep']) await desktop.heard(`release ${lock}`);
  }

  assert.deepEqual(desktop.lines, []);
  await sendMessage(window, 'Go on');
  await assertAwakeUntil('Writing a reply', () => window.click(byId('stop')));
  const { variants } = await command(window, 'hub_offer', { address: REPOSITORY });
  const file = await command(window, 'start_download', { order: variants[0].order });
  await assertAwakeUntil('Downloading a model', () =>
    command(window, 'pause_download', { path: file, is_paused: true }),
  );
});
