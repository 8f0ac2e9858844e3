import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { flawOfCommands } from './llama-build.js';
import { scratchFolder } from './programs.js';
import { LLAMA_OPTIONS_FILE } from './release.js';
import { isWindows } from './shell.js';

const CRATES_FLAGS = '-O3 -DNDEBUG';
const kernel = (compiler, flags) => [
  { file: 'C:\\llama\\ggml\\src\\ggml-cpu\\ops.cpp', command: `${compiler} -DGGML ${flags} -c ops.cpp` },
];

/** A variable's value once our options have been applied over the crate's. */
function afterOptions(variable, env) {
  const script = path.join(scratchFolder(), 'print.cmake');
  const options = LLAMA_OPTIONS_FILE.replaceAll('\\', '/');
  writeFileSync(script, `include("${options}")\nmessage(STATUS "\${${variable}}")\n`);
  const args = [`-DCMAKE_CXX_FLAGS_RELEASE=${CRATES_FLAGS}`, '-P', script];
  return execFileSync('cmake', args, { env: { ...process.env, ...env }, encoding: 'utf8' })
    .replace(/^--/, '')
    .trim();
}

test("the crate's flags are refused for Microsoft's compiler, and ours replace them", () => {
  assert.match(flawOfCommands(kernel('C:\\VS\\cl.exe', CRATES_FLAGS)), /without optimisation/);
  assert.match(flawOfCommands(kernel('C:\\VS\\cl.exe', '/O2')), /without C\+\+ exceptions/);
  const ours = afterOptions('CMAKE_CXX_FLAGS_RELEASE', { TARGET: 'x86_64-pc-windows-msvc' });
  assert.equal(flawOfCommands(kernel('C:\\VS\\cl.exe', ours)), undefined);
});

test("GCC keeps the crate's flags, and a later level or no kernel at all is refused", () => {
  const flags = afterOptions('CMAKE_CXX_FLAGS_RELEASE', { TARGET: 'x86_64-pc-windows-gnu' });
  assert.deepEqual([flags, flawOfCommands(kernel('g++', flags))], [CRATES_FLAGS, undefined]);
  assert.match(flawOfCommands(kernel('g++', `${flags} -O0`)), /without optimisation/);
  assert.match(flawOfCommands([]), /No command/);
});

test("GCC may not drop the stores to AMX's configuration", () => {
  const amx = (flags) => [
    { file: '/ggml/src/ggml-cpu/amx/mmq.cpp', command: `c++ -O3 -mamx-tile ${flags} -c mmq.cpp` },
  ];
  assert.match(flawOfCommands(amx(''), true), /AMX/);
  assert.equal(flawOfCommands(amx('-fno-tree-dse'), true), undefined);
});

test('a toolkit on the path does not put CUDA or HIP into the build', () => {
  const folder = scratchFolder();
  for (const name of ['nvcc', 'hipconfig'])
    writeFileSync(path.join(folder, isWindows ? `${name}.exe` : name), '', { mode: 0o755 });
  const PATH = folder + path.delimiter + process.env.PATH;
  for (const option of ['GGML_CUDA', 'GGML_HIP']) assert.equal(afterOptions(option, { PATH }), '');
});
