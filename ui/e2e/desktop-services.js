// A bus of the test's own, as both the session's and the system's, with stand-ins for logind and a tray.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { scratchFolder } from '../../scripts/lib/programs.js';
import { built } from '../../scripts/lib/shell.js';
import { until } from './processes.js';

export async function startDesktop(t) {
  const address = `unix:path=${path.join(scratchFolder(), 'bus')}`;
  const bus = spawn('dbus-daemon', ['--session', '--nofork', '--print-address', `--address=${address}`]);
  t.after(() => bus.kill());
  await once(bus.stdout, 'data');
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
    env: {
      DBUS_SESSION_BUS_ADDRESS: address,
      DBUS_SYSTEM_BUS_ADDRESS: address,
      GTK_USE_PORTAL: '0',
      GIO_USE_VFS: 'local',
    },
    lines,
    heard,
    async stopServices() {
      services.kill();
      await once(services, 'exit');
    },
    call: (name, object, method, ...args) =>
      execFileSync('gdbus', ['call', '-a', address, '-d', name, '-o', object, '-m', method, '--', ...args], {
        encoding: 'utf8',
      }),
  };
}
