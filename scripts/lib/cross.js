// Building for Windows on Linux, with MinGW.

import { cpSync, existsSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { ENGINE, THE_REST } from './cargo.js';
import { condaFolder } from './conda.js';
import { checkCompileCommands } from './llama-build.js';
import { buildPage } from './page.js';
import { llamaOptions } from './release.js';
import { setUp } from './setup.js';
import { fail, isWindows, probe, run, targetDir, whenChanged } from './shell.js';
import { ensureSystemPackages, onPath } from './system-packages.js';

export const WINDOWS_TARGET = 'x86_64-pc-windows-gnu';
// Apart from the native build, whose build scripts would otherwise run again for the other environment.
const crossDir = path.join(targetDir, 'windows');
export const windowsRelease = path.join(crossDir, WINDOWS_TARGET, 'release');

/** @param {string} name */
const mingw = (name) => `x86_64-w64-mingw32-${name}`;
// Debian's default MinGW has no std::thread.
const compiler = (/** @type {string} */ name) =>
  onPath(mingw(`${name}-posix`)) ? mingw(`${name}-posix`) : mingw(name);

/** @param {string} name */
const folderOf = (name) => path.dirname(probe(compiler('g++'), `-print-file-name=${name}`)?.trim() ?? '');

export const mingwRuntimeFolders = () => ['libstdc++-6.dll', 'libwinpthread-1.dll'].map(folderOf);

/** @type {{ flags: string[], env: NodeJS.ProcessEnv } | undefined} */
let toolchain;

/** The standard library is built from its source where rustup cannot fetch it. */
function standardLibrary() {
  const isInstalled = () =>
    existsSync(probe('rustc', '--print', 'target-libdir', '--target', WINDOWS_TARGET)?.trim() ?? '');
  if (!isInstalled()) probe('rustup', 'target', 'add', WINDOWS_TARGET);
  if (isInstalled()) return { flags: [], env: {} };
  const version = probe('rustc', '--version')?.split(' ')[1];
  const source = condaFolder('rust-src', [`rust-src=${version}`], ['--no-deps']);
  const library = path.join(source, 'lib/rustlib/src/rust/library');
  return { flags: ['-Zbuild-std'], env: { RUSTC_BOOTSTRAP: '1', __CARGO_TESTS_ONLY_SRC_ROOT: library } };
}

/** Vulkan's headers, away from the host's others, and an import library that binds at the first call. */
function vulkanForWindows() {
  const [folder, sdk] = [path.join(crossDir, 'vulkan'), process.env.VULKAN_SDK ?? '/usr'];
  const header = readFileSync(path.join(sdk, 'include/vulkan/vulkan_core.h'), 'utf8');
  const library = path.join(folder, 'libvulkan-1.a');
  whenChanged(path.join(folder, 'stamp'), header, () => {
    for (const name of ['vulkan', 'vk_video', 'spirv'])
      cpSync(path.join(sdk, 'include', name), path.join(folder, 'include', name), {
        recursive: true,
        dereference: true,
      });
    const functions = [...header.matchAll(/VKAPI_CALL (vk\w+)\(/g)].map(([, name]) => name);
    writeFileSync(
      path.join(folder, 'vulkan-1.def'),
      `LIBRARY vulkan-1.dll\nEXPORTS\n${functions.join('\n')}\n`,
    );
    run(mingw('dlltool'), ['--input-def', path.join(folder, 'vulkan-1.def'), '--output-delaylib', library]);
  });
  return `set(Vulkan_INCLUDE_DIR "${folder}/include" CACHE PATH "" FORCE)
set(Vulkan_LIBRARY "${library}" CACHE FILEPATH "" FORCE)
`;
}

/** ggml uses a part of Windows' API that MinGW's headers lack before version 12. */
function missingDeclarations() {
  const [name, header] = ['THREAD_POWER_THROTTLING', path.join(crossDir, 'throttling.h')];
  if (probe(compiler('gcc'), '-E', '-include', 'windows.h', '-x', 'c', '/dev/null')?.includes(name))
    return '';
  const declarations = `typedef struct { unsigned long Version, ControlMask, StateMask; } ${name}_STATE;
#define ${name}_CURRENT_VERSION 1
#define ${name}_EXECUTION_SPEED 1
`;
  whenChanged(`${header}.stamp`, declarations, () => writeFileSync(header, declarations));
  return `add_compile_options("$<$<COMPILE_LANGUAGE:C>:--include=${header}>")\n`;
}

/** GCC 12 passes the stride of an AMX tile as a `long`, which on Windows is too short for an address. */
function wideAmxStrides() {
  const original = probe(compiler('g++'), '-print-file-name=include/amxtileintrin.h')?.trim() ?? '';
  const header = existsSync(original) ? readFileSync(original, 'utf8') : '';
  if (!header.includes('(long) (stride)')) return '';
  const copy = path.join(crossDir, 'amx/amxtileintrin.h');
  whenChanged(`${copy}.stamp`, header, () => {
    mkdirSync(path.dirname(copy), { recursive: true });
    writeFileSync(copy, header.replaceAll('(long) (stride)', '(long long) (stride)'));
  });
  return `add_compile_options("-I${path.dirname(copy)}")\n`;
}

/** bindgen's clang does not look in the folders of Debian's `-posix` compiler. */
function cppHeaderFlags() {
  const folder = probe(compiler('g++'), '-print-file-name=include/c++')?.trim() ?? '';
  return existsSync(folder) ? `-isystem ${folder} -isystem ${folder}/x86_64-w64-mingw32` : '';
}

function prepare() {
  if (isWindows) fail('This cross-builds on Linux. On Windows, use `npm run package` and `npm test`.');
  setUp();
  ensureSystemPackages([
    {
      present: () => onPath(mingw('g++-posix')) || (!onPath('apt-get') && onPath(mingw('g++'))),
      apt: 'g++-mingw-w64-x86-64-posix',
      dnf: 'mingw64-gcc-c++ mingw64-libgomp',
      pacman: 'mingw-w64-gcc',
    },
    { present: () => onPath('zip'), apt: 'zip', dnf: 'zip', pacman: 'zip' },
  ]);
  mkdirSync(crossDir, { recursive: true });
  const optionsFile = path.join(crossDir, 'llama-options.cmake');
  const options = `${llamaOptions()}set(CMAKE_C_COMPILER ${compiler('gcc')})
set(CMAKE_CXX_COMPILER ${compiler('g++')})
set(CMAKE_RC_COMPILER ${mingw('windres')})
set(LLAMA_BUILD_TOOLS OFF CACHE BOOL "" FORCE)
set(LLAMA_BUILD_MTMD ON CACHE BOOL "" FORCE)
# Our shims call C++ methods of llama.dll, and CMake's own option for that is for MSVC alone.
set(CMAKE_SHARED_LINKER_FLAGS "-Wl,--export-all-symbols" CACHE STRING "" FORCE)
# GCC does not align Windows' stack for AVX, and some of llama.cpp's files have over 32,767 sections.
add_compile_options(-Wa,-muse-unaligned-vector-move -Wa,-mbig-obj)
${missingDeclarations()}${wideAmxStrides()}${vulkanForWindows()}`;
  const { flags, env } = standardLibrary();
  const suffix = WINDOWS_TARGET.replaceAll('-', '_');
  const all = {
    ...env,
    CARGO_TARGET_DIR: crossDir,
    CMAKE_TOOLCHAIN_FILE: optionsFile,
    // Where llama-cpp-sys-4 builds for any Windows target.
    LOCALAPPDATA: crossDir,
    [`CARGO_TARGET_${suffix.toUpperCase()}_LINKER`]: compiler('gcc'),
    [`CARGO_TARGET_${suffix.toUpperCase()}_RUSTFLAGS`]: `--deny warnings -L ${folderOf('libstdc++.a')} -L ${folderOf('libwinpthread.a')}`,
    [`BINDGEN_EXTRA_CLANG_ARGS_${suffix}`]: cppHeaderFlags(),
    [`CC_${suffix}`]: compiler('gcc'),
    [`CXX_${suffix}`]: compiler('g++'),
  };
  whenChanged(`${optionsFile}.stamp`, options, () => {
    rmSync(path.join(crossDir, 'llcb'), { recursive: true, force: true });
    run('cargo', ['clean', '--release', '--target', WINDOWS_TARGET, '--package', 'llama-cpp-sys-4'], all);
    writeFileSync(optionsFile, options);
  });
  return { flags: [...flags, '--target', WINDOWS_TARGET], env: all };
}

/**
 * @param {string} command
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 */
export function crossCargo(command, args, env = {}) {
  toolchain ??= prepare();
  run('cargo', [command, ...toolchain.flags, ...args], { ...toolchain.env, ...env });
}

export function crossBuild() {
  crossCargo('build', ENGINE);
  const builds = path.join(crossDir, 'llcb');
  checkCompileCommands(readdirSync(builds).map((name) => path.join(builds, name)));
  buildPage();
  crossCargo('build', [...THE_REST, '--bins']);
}
