// What the engine's build of llama.cpp leaves behind: its source, and the commands that compiled it.

import { readFileSync } from 'node:fs';
import path from 'node:path';
import { llamaBuilds } from './programs.js';
import { fail } from './shell.js';

/** @typedef {{ file: string, command: string }} CompileCommand */

/** The crate's patched copy. */
export function llamaSource() {
  const cache = readFileSync(path.join(llamaBuilds()[0], 'build/CMakeCache.txt'), 'utf8');
  return (
    /^CMAKE_HOME_DIRECTORY:INTERNAL=(.+?)\r?$/m.exec(cache)?.[1] ?? fail('CMake names no source folder.')
  );
}

/**
 * Why these commands would make a slow or a fragile engine, if they would.
 * @param {CompileCommand[]} commands
 */
export function flawOfCommands(commands, isGcc = false) {
  const kernels = commands.filter(({ file }) => /[\\/]ggml-cpu[\\/].*\.(c|cpp)$/.test(file));
  if (kernels.length === 0) return 'No command compiles the CPU kernels.';
  for (const { file, command } of kernels) {
    const isMicrosoft = /\bcl\.exe\b|\bclang-cl\b/i.test(command);
    // The last level counts. Microsoft's compiler passes over -O3 with a warning.
    const level = command.match(isMicrosoft ? /(?<= )[-/]O[12xd](?= )/g : /(?<= )-O\w*(?= )/g)?.at(-1);
    if (!/O[23x]/.test(level ?? '')) return `${file} is compiled without optimisation: ${command}`;
    const isAmx = /amx.mmq\.cpp$/.test(file) && command.includes('-mamx-tile');
    if (isAmx && isGcc && !command.includes('-fno-tree-dse'))
      return `${file} would lose AMX's configuration: ${command}`;
    if (isMicrosoft && file.endsWith('.cpp') && !/ [-/]EHs/.test(command))
      return `${file} is compiled without C++ exceptions: ${command}`;
  }
  return undefined;
}

export function checkCompileCommands(builds = llamaBuilds()) {
  if (builds.length === 0) fail("The engine's build of llama.cpp was not found, so it cannot be checked.");
  for (const folder of builds) {
    const commands = readFileSync(path.join(folder, 'build/compile_commands.json'), 'utf8');
    const cache = readFileSync(path.join(folder, 'build/CMakeCache.txt'), 'utf8');
    const flaw = flawOfCommands(JSON.parse(commands), /^CMAKE_CXX_COMPILER_AR:.*gcc-ar/m.test(cache));
    if (flaw) fail(`${flaw}\nCorrect src-tauri/crates/engine/llama-options.cmake.`);
  }
}
