// llama.cpp's RPC server on loopback, as a second device.

import { spawn } from 'node:child_process';
import { connect } from 'node:net';
import { freePort, until } from '../../ui/e2e/processes.js';
import { llamaTool } from './programs.js';

export async function startRpcServer() {
  const port = await freePort();
  const args = ['-H', '127.0.0.1', '-p', String(port), '-t', '1', '-d', 'CPU'];
  const server = spawn(llamaTool('ggml-rpc-server'), args, { stdio: 'ignore' });
  const isListening = () =>
    new Promise((resolve) => {
      const socket = connect(port, '127.0.0.1', () => resolve(socket.end())).on('error', () =>
        resolve(false),
      );
    });
  await until('the RPC server', isListening);
  return { endpoint: `127.0.0.1:${port}`, stop: () => server.kill() };
}
