import { readdirSync } from 'node:fs';
import path from 'node:path';
import { THE_REST, build } from './lib/cargo.js';
import { setUp } from './lib/setup.js';
import {
  built,
  cacheDir,
  hideGpus,
  hideOwnModels,
  isWindows,
  npm,
  npmCommand,
  root,
  run,
  runWhenIdle,
} from './lib/shell.js';

hideGpus();
setUp({ testing: true });

run('cargo', ['fmt', '--all', '--check']);
npm('run', 'ui:test');
run(process.execPath, ['--test', '--test-reporter=spec', 'scripts/lib/llama-build.test.js']);
// ESLint and the type checks take the time in which the build leaves a core idle.
const checked = runWhenIdle(...npmCommand(['run', 'check']));

// Clippy stands in for rustc on our own crates, tests too. `cargo clippy` would go through every
// dependency once more, for minutes.
Object.assign(process.env, { RUSTC_WORKSPACE_WRAPPER: 'clippy-driver', CLIPPY_ARGS: '--deny=warnings' });
build(['--examples']);

run(built('plimsoll-fixtures'), ['smol-135m', 'smol-360m', 'mini-lm', 'ms-marco']);
hideOwnModels();
// The software renderer takes long to compile Vulkan's shaders, and would do so again in each test's home folder.
process.env.MESA_SHADER_CACHE_DIR = path.join(cacheDir, 'shaders');
// The tests of the window often wait, which leaves time to compile the Rust tests.
const compiled = runWhenIdle('cargo', ['test', ...THE_REST, '--no-run', '--quiet']);

if (isWindows) {
  console.log(
    '\nThe tests of the API and the real window were NOT run: they need /proc and WebKitWebDriver.',
  );
} else {
  const testsIn = (/** @type {string} */ folder) =>
    readdirSync(path.join(root, folder))
      .filter((name) => name.endsWith('.test.js'))
      .map((name) => `${folder}/${name}`);
  run(process.execPath, [
    '--test',
    '--test-concurrency=1',
    '--test-reporter=spec',
    ...['scripts/compatibility', 'scripts/api', 'ui/e2e'].flatMap(testsIn),
  ]);
}

await checked();
await compiled();
run('cargo', ['test', ...THE_REST, '--no-fail-fast']);
