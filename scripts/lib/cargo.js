// The release build. There is one profile, so llama.cpp is compiled once for building, linting and testing.

import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { buildPage } from './page.js';
import { llamaBuilds } from './programs.js';
import { probe, root, run, targetDir, whenChanged } from './shell.js';
import { onPath } from './system-packages.js';

// The engine is always built by itself. Selected with other crates, its build tools would get other
// features, and cargo would take that for a new llama.cpp and compile it all again.
export const ENGINE = ['--release', '--locked', '--package', 'plimsoll-engine'];
export const THE_REST = ['--release', '--locked', '--workspace', '--exclude', 'plimsoll-engine'];

/** @param {string[]} [extraTargets] */
export function build(extraTargets = []) {
  buildPage();
  stageLlamaOptions();
  console.log(
    '\nThe first build compiles llama.cpp for every x86 level and for Vulkan: about 20 minutes on 2 cores.',
  );
  run('cargo', ['build', ...ENGINE]);
  run('cargo', ['build', ...THE_REST, '--bins']);
  // Afterwards: two Tauri programs that are built at once can each embed the other's half-written page.
  if (extraTargets.length > 0) run('cargo', ['build', ...THE_REST, ...extraTargets]);
}

export const llamaOptions = () =>
  readFileSync(path.join(root, 'src-tauri/crates/engine/llama-options.cmake'), 'utf8');

function stageLlamaOptions() {
  // ROCm builds for the machine's own card unless it is told which.
  const cards = process.env.GPU_TARGETS
    ? `set(GPU_TARGETS "${process.env.GPU_TARGETS}" CACHE STRING "" FORCE)\n`
    : '';
  const options = llamaOptions() + cards;
  // CMake remembers this path, and the build folder may outlive the checkout, so it gets a copy.
  const copy = path.join(targetDir, 'llama-options.cmake');
  process.env.CMAKE_TOOLCHAIN_FILE = copy;
  // llama-cpp-sys-4 does not notice a change of options or of GPU toolkits by itself.
  const glslc = path.join(process.env.VULKAN_SDK ?? '/usr', 'bin/glslc');
  const toolkits = [glslc, probe(glslc, '--version'), ...['nvcc', 'hipconfig'].filter(onPath)];
  whenChanged(path.join(targetDir, 'llama-options.stamp'), options + toolkits.join(), () => {
    llamaBuilds().forEach((folder) => rmSync(folder, { recursive: true }));
    run('cargo', ['clean', '--release', '--package', 'llama-cpp-sys-4']);
    mkdirSync(targetDir, { recursive: true });
    writeFileSync(copy, options);
  });
}
