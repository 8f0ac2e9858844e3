// The release build. There is one profile, so llama.cpp is compiled once for building, linting and testing.

import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { checkCompileCommands } from './llama-build.js';
import { buildPage } from './page.js';
import { llamaBuilds } from './programs.js';
import { llamaOptions, writeReleaseFile } from './release.js';
import { probe, run, targetDir, whenChanged } from './shell.js';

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
  checkCompileCommands();
  writeReleaseFile(path.join(targetDir, 'release'));
  run('cargo', ['build', ...THE_REST, '--bins']);
  // Afterwards: two Tauri programs that are built at once can each embed the other's half-written page.
  if (extraTargets.length > 0) run('cargo', ['build', ...THE_REST, ...extraTargets]);
}

function stageLlamaOptions() {
  const options = llamaOptions();
  // CMake remembers this path, and the build folder may outlive the checkout, so it gets a copy.
  const copy = path.join(targetDir, 'llama-options.cmake');
  process.env.CMAKE_TOOLCHAIN_FILE = copy;
  // llama-cpp-sys-4 does not notice a change of options or of the shader compiler by itself.
  const glslc = path.join(process.env.VULKAN_SDK ?? '/usr', 'bin/glslc');
  const compiler = [glslc, probe(glslc, '--version')];
  whenChanged(path.join(targetDir, 'llama-options.stamp'), options + compiler.join(), () => {
    llamaBuilds().forEach((folder) => rmSync(folder, { recursive: true }));
    run('cargo', ['clean', '--release', '--package', 'llama-cpp-sys-4']);
    mkdirSync(targetDir, { recursive: true });
    writeFileSync(copy, options);
  });
}
