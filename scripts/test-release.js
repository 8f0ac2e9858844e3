// `npm run test:release`: what a release must pass beyond `npm test`. The kernels are as fast as those of a plain
// build of the same source, and on Windows, where `npm test` cannot drive it, the window opens and loads a model.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { freePort, until } from '../ui/e2e/processes.js';
import { interleave, printResults } from './bench/results.js';
import { build } from './lib/cargo.js';
import { llamaSource } from './lib/llama-build.js';
import { fixture, llamaBench, scratchFolder } from './lib/programs.js';
import { setUp } from './lib/setup.js';
import { built, fail, hideGpus, isWindows, run, targetDir } from './lib/shell.js';

/** With CMake's own release flags, and none of the crate's or ours. */
function buildPlainBench() {
  const [folder, env] = [path.join(targetDir, 'plain-llama'), { CMAKE_TOOLCHAIN_FILE: undefined }];
  const off = ['TESTS', 'EXAMPLES', 'SERVER', 'APP'].map((part) => `-DLLAMA_BUILD_${part}=OFF`);
  const options = ['-DCMAKE_BUILD_TYPE=Release', '-DLLAMA_OPENSSL=OFF', ...off];
  run('cmake', ['-G', 'Ninja', '-S', llamaSource(), '-B', folder, ...options], env);
  run('cmake', ['--build', folder, '--target', 'llama-bench'], env);
  return path.join(folder, 'bin/llama-bench');
}

/** @param {string} model */
async function compareKernels(model) {
  const [plain, args] = [buildPlainBench(), ['-p', 256, '-n', 0]];
  const speeds = await interleave(5, {
    ours: () => llamaBench(model, args),
    peer: () => llamaBench(model, args, plain),
  });
  // Kernels without optimisation are several times slower, and a shared machine is noisy.
  if (
    !printResults([{ name: 'prompt reading against a plain build', unit: 'tok/s', ...speeds, atLeast: 0.7 }])
  )
    fail("The engine's kernels are slower than those of a plain build.");
}

/** @param {string} model */
async function openWindow(model) {
  const port = await freePort();
  const env = {
    ...process.env,
    PLIMSOLL_HOME: scratchFolder(),
    WEBVIEW2_ADDITIONAL_BROWSER_ARGUMENTS: `--remote-debugging-port=${port}`,
  };
  const window = spawn(built('plimsoll-desktop'), [model], { env, stdio: 'inherit' });
  try {
    const findPage = async () => {
      const response = await fetch(`http://127.0.0.1:${port}/json`).catch(() => undefined);
      /** @type {{ url: string, webSocketDebuggerUrl: string }[]} */
      const pages = JSON.parse((await response?.text()) ?? '[]');
      return pages.find(({ url }) => url.includes('tauri.localhost'))?.webSocketDebuggerUrl;
    };
    const socket = new WebSocket(await until('the page', findPage));
    await once(socket, 'open');
    const expression = "document.querySelector('[data-testid=engine-status]')?.dataset.status";
    await until('the window to show a loaded model', async () => {
      socket.send(JSON.stringify({ id: 1, method: 'Runtime.evaluate', params: { expression } }));
      const [{ data }] = await once(socket, 'message');
      return JSON.parse(data).result?.result?.value === 'ready';
    });
    socket.close();
  } finally {
    execFileSync('taskkill', ['/f', '/t', '/pid', String(window.pid)]);
  }
}

hideGpus();
setUp();
build();
if (isWindows) await openWindow(fixture('smol-135m'));
await compareKernels(fixture('smol-135m'));
