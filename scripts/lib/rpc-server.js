// llama.cpp's RPC server on loopback, as a second device.

import { execFileSync, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { freePort, until } from '../../ui/e2e/processes.js';
import { llamaTool } from './programs.js';

/** @param {{ limitMib?: number }} [options] The kernel refuses it more than that, beyond what it has while idle. */
export async function startRpcServer({ limitMib } = {}) {
  const port = await freePort();
  const args = ['-H', '127.0.0.1', '-p', String(port), '-t', '1', '-d', 'CPU'];
  // Or malloc would reserve address space for each thread, and a limit on it would not be one on memory.
  const env = { ...process.env, MALLOC_ARENA_MAX: '1', GGML_DISABLE_VULKAN: '1' };
  // It would die of SIGPIPE when a client is killed in mid-request.
  const command = ['-c', `trap '' PIPE; exec "$0" "$@"`, llamaTool('ggml-rpc-server'), ...args];
  const server = spawn('sh', command, { env, stdio: 'ignore' });
  const isListening = () =>
    new Promise((resolve) => {
      const socket = connect(port, '127.0.0.1', () => resolve(socket.end())).on('error', () =>
        resolve(false),
      );
    });
  await until('the RPC server', isListening);
  if (limitMib) {
    const idleKib = Number(/VmSize:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, 'utf8'))?.[1]);
    execFileSync('prlimit', [`--pid=${server.pid}`, `--as=${(idleKib + limitMib * 1024) * 1024}`]);
  }
  return { endpoint: `127.0.0.1:${port}`, stop: () => server.kill() };
}
