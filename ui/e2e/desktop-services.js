// A bus of the test's own, as both the session's and the system's, with stand-ins for logind and a tray,
// or with a real keyring.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { scratchFolder } from '../../scripts/lib/programs.js';
import { built } from '../../scripts/lib/shell.js';
import { until } from './processes.js';

const SECRETS = ['org.freedesktop.secrets', '/org/freedesktop/secrets'];

/** It starts no service by itself, since that could be the developer's own keyring. */
async function startBus(t) {
  const folder = scratchFolder();
  const [address, config] = [`unix:path=${path.join(folder, 'bus')}`, path.join(folder, 'bus.conf')];
  const policy = '<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>';
  writeFileSync(
    config,
    `<busconfig><type>session</type><listen>${address}</listen><policy context="default">${policy}</policy></busconfig>`,
  );
  const bus = spawn('dbus-daemon', [`--config-file=${config}`, '--nofork', '--print-address']);
  t.after(() => bus.kill());
  await once(bus.stdout, 'data');
  const call = (name, object, method, ...args) =>
    execFileSync('gdbus', ['call', '-a', address, '-d', name, '-o', object, '-m', method, '--', ...args], {
      encoding: 'utf8',
    });
  const env = {
    DBUS_SESSION_BUS_ADDRESS: address,
    DBUS_SYSTEM_BUS_ADDRESS: address,
    GTK_USE_PORTAL: '0',
    GIO_USE_VFS: 'local',
  };
  return { address, env, call };
}

/** GNOME Keyring, with a folder of its own. It does not run until it is started. */
export async function makeKeyring(t) {
  const { env, call } = await startBus(t);
  const folder = scratchFolder();
  const own = { PATH: process.env.PATH, HOME: folder, XDG_RUNTIME_DIR: folder, ...env };
  const isRunning = () =>
    call('org.freedesktop.DBus', '/', 'org.freedesktop.DBus.NameHasOwner', SECRETS[0]).includes('true');
  const items = () =>
    call(...SECRETS, 'org.freedesktop.Secret.Service.SearchItems', "{'service': 'Plimsoll'}").match(
      /collection\/login\/\d+/g,
    ) ?? [];
  let daemon;
  t.after(() => daemon?.kill());
  return {
    env,
    count: () => items().length,
    /** A locked one has no way to ask for its password, which is as if the user had declined. */
    async start({ isLocked = false } = {}) {
      daemon?.kill();
      await until('the keyring to end', () => !isRunning());
      const flags = ['--foreground', '--components=secrets', ...(isLocked ? [] : ['--unlock'])];
      daemon = spawn('gnome-keyring-daemon', flags, { env: own, stdio: ['pipe', 'ignore', 'ignore'] });
      daemon.stdin.end('password');
      await until('the keyring', isRunning);
    },
    empty: () =>
      items().forEach((item) =>
        call(SECRETS[0], `${SECRETS[1]}/${item}`, 'org.freedesktop.Secret.Item.Delete'),
      ),
  };
}

export async function startDesktop(t) {
  const { address, env, call } = await startBus(t);
  const services = spawn(built('examples/stand_in_desktop'), [address]);
  t.after(() => services.kill());
  const lines = [];
  createInterface(services.stdout).on('line', (line) => lines.push(line));

  /** Waits for the next line that starts so, and gives its rest. */
  async function heard(start) {
    const line = await until(start, () => lines.find((line) => line.startsWith(start)));
    lines.splice(lines.indexOf(line), 1);
    return line.slice(start.length).trim();
  }
  await heard('ready');
  return {
    env,
    lines,
    heard,
    async stopServices() {
      services.kill();
      await once(services, 'exit');
    },
    call,
  };
}
