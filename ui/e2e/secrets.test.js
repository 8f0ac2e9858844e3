// The API's key and the secrets of tool servers, with a real keyring and without one.

import assert from 'node:assert/strict';
import { chmodSync, cpSync, readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { plimsoll, scratchFolder } from '../../scripts/lib/programs.js';
import { root } from '../../scripts/lib/shell.js';
import { makeKeyring } from './desktop-services.js';
import { open } from './harness.js';
import { freePort, until } from './processes.js';
import { byId, command } from './steps.js';

const SERVER = path.join(import.meta.dirname, 'mcp-server.js');
const KEY = 'MARK-of-the-api';
/** It is longer than Windows keeps under one name, and so takes three. */
const LONG = `MARK "é" ${'x'.repeat(1200)}`;
const ENTRY = {
  command: process.execPath,
  args: [SERVER, 'guarded', '--token', 'MARK-argument'],
  env: { EXPECTED: `MARK-argument ${LONG.length}`, LONG },
};

/** As 0.1.0 left it: open to all, with its secrets as plain text, in its copies too. */
async function releasedData() {
  const [home, port] = [scratchFolder(), await freePort()];
  const copies = ['backups/before-upgrade', 'opened-backups'].map((name) =>
    path.join(home, name, '20261201T120000Z-format-2'),
  );
  for (const folder of [home, ...copies]) {
    cpSync(path.join(root, 'scripts/compatibility/0.1.0/data'), folder, { recursive: true });
    for (const [name, file] of Object.entries({
      preferences: { format: 1, api: { is_on: true, port, key: KEY } },
      tools: { format: 1, servers: { tides: { entry: ENTRY, is_on: true, allowed: ['tide'] } } },
    })) {
      writeFileSync(path.join(folder, `${name}.json`), JSON.stringify(file));
      writeFileSync(path.join(folder, `${name}.damaged-1`), JSON.stringify(file).slice(0, -1));
    }
  }
  chmodSync(home, 0o755);
  const status = (key = '') =>
    fetch(`http://127.0.0.1:${port}/v1/models`, { headers: { 'x-api-key': key } }).then(
      ({ status }) => status,
      () => 'closed',
    );
  return { home, status };
}

const filesWith = (home, text) =>
  readdirSync(home, { recursive: true }).filter((name) => {
    const file = path.join(home, name);
    return statSync(file, { throwIfNoEntry: false })?.isFile() && readFileSync(file).includes(text);
  });
const modeOf = (folder) => statSync(folder).mode & 0o777;

async function assertServing(window, status, kept) {
  await window.click('nav button', 'API');
  await window.waitFor(byId('key-kept'), kept);
  await window.waitFor('[aria-label="Client settings"]');
  assert.deepEqual([await status(), await status(KEY)], [401, 200]);
  await window.click('nav button', 'Tools');
  await window.waitFor(byId('secrets-kept'), kept);
  await window.waitFor(`${byId('tool')}:has(:checked)`);
  assert.doesNotMatch((await window.texts('body'))[0], /MARK/);
}

test("0.1.0's secrets move to the keyring, and nothing is served or lost while it is away", async (t) => {
  const [keyring, { home, status }] = [await makeKeyring(t), await releasedData()];
  const start = async () => (await open(t, { home, env: keyring.env })).window;
  const withCopies = filesWith(home, 'MARK');

  const withNone = await start();
  await assertServing(withNone, status, 'plain text');
  // The upgrade of the chats has made one more backup.
  const added = filesWith(home, 'MARK').filter((file) => !withCopies.includes(file));
  assert.deepEqual(
    [added.map((file) => path.basename(file)), modeOf(home)],
    [['preferences.json', 'tools.json'], 0o700],
  );
  assert.ok(added.every((file) => file.startsWith('backups/before-upgrade/')));
  await withNone.close();

  await keyring.start();
  const moving = await start();
  await assertServing(moving, status, "in your system's keyring");
  await until('the copies', () => filesWith(home, 'MARK').length === 0);
  await moving.close();

  await keyring.start({ isLocked: true });
  const window = await start();
  await window.click('nav button', 'Tools');
  await window.waitFor(`${byId('tool-server')} ${byId('failure')}`, 'the keyring is locked');
  await window.click('nav button', 'API');
  await window.waitFor(byId('serve-again'));
  assert.equal(await status(), 'closed');

  await keyring.start();
  await window.click(byId('serve-again'));
  await window.click('nav button', 'Tools');
  await window.click(byId('start-server'));
  await assertServing(window, status, "in your system's keyring");
  await window.click('[aria-label="Show the secrets of tides"]');
  await window.waitFor(byId('server-command'), '--token MARK-argument');

  // The same entry again changes nothing, and a removal takes its secrets with it.
  assert.equal(keyring.count(), 6);
  await command(window, 'add_tool_servers', { json: JSON.stringify({ tides: ENTRY }) });
  await window.waitFor(`${byId('tool')}:has(:checked)`);
  await window.click('[aria-label="Remove tides"]');
  await until('the removal', () => keyring.count() === 1);
  await command(window, 'add_tool_servers', { json: JSON.stringify({ tides: ENTRY }) });
  assert.deepEqual([keyring.count(), filesWith(home, 'MARK')], [6, []]);
  await window.close();

  keyring.empty();
  const bereft = await start();
  await bereft.click('nav button', 'API');
  await bereft.waitFor(byId('failure'), 'no longer has it');
  assert.equal(await status(), 'closed');
  for (let made = 0; made < 2; made++) {
    await bereft.click(byId('make-key'));
    await bereft.waitFor('[aria-label=Access][aria-busy=false]');
    const [key] = await bereft.texts('#api-key');
    assert.deepEqual(
      [await status(), await status(key), filesWith(home, key), keyring.count()],
      [401, 200, [], 1],
    );
  }
});

test('the command line closes the data folder to other users, be it new or old', () => {
  const home = path.join(scratchFolder(), 'share/plimsoll');
  plimsoll(home, ['models', 'list']);
  assert.equal(modeOf(home), 0o700);
  chmodSync(home, 0o755);
  plimsoll(home, ['presets', 'list']);
  assert.equal(modeOf(home), 0o700);
});
