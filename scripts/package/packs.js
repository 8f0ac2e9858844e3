// The CUDA and ROCm packs: one module, built from the engine's own source, with the toolkit's runtime libraries.

import { cpSync, existsSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { condaFolder } from '../lib/conda.js';
import { llamaSource } from '../lib/llama-build.js';
import { engineBuild } from '../lib/release.js';
import { fail, isWindows, probe, run, targetDir, whenChanged } from '../lib/shell.js';
import { emptyWorkFolder, filesUnder } from './contents.js';
import { runtimeLicence } from './licences.js';
import { librariesOf } from './linux-tree.js';
import { archivePack } from './pack-archive.js';
import { importsOf, isOfWindows } from './windows.js';

/** @typedef {{ options: Record<string, string>, libraries: string[], targets: string[] }} Toolkit */

/** Turing to Blackwell. A card of 9.0 compiles the virtual one at its first use. */
const CUDA_ARCHITECTURES = '75-real;80-real;86-real;89-real;90-virtual;120a-real';
/** `ROCM_CHIPS` in src-tauri/crates/releases/src/kinds.rs names these cards. */
const ROCM_TARGETS = 'gfx1030;gfx1031;gfx1100;gfx1101;gfx1102;gfx1103;gfx1151;gfx1200;gfx1201';
/** Not 13.2, whose compiler gets the IQ3_S kernels wrong. */
const CUDA_PACKAGES = [
  'cuda-version=13.0',
  'cuda-nvcc-impl',
  'cuda-cudart-dev',
  'cuda-driver-dev',
  'libcublas-dev',
  'cuda-cccl',
];
/** What a pack brings along. The driver's own library must be the system's. */
const RUNTIME = /^(lib)?(cudart|cublas|nvJitLink|amdhip|amd_comgr|hipblas|roc|hsa-)/;

/** @returns {Toolkit} */
function cuda() {
  const targets = (process.env.CUDAARCHS || CUDA_ARCHITECTURES).split(';');
  const options = { GGML_CUDA: 'ON', GGML_CUDA_NCCL: 'OFF', CMAKE_CUDA_ARCHITECTURES: targets.join(';') };
  const nvcc = (process.env.PATH ?? '')
    .split(path.delimiter)
    .map((folder) => path.join(folder, isWindows ? 'nvcc.exe' : 'nvcc'))
    .find(existsSync);
  if (nvcc) {
    const toolkit = path.join(realpathSync(nvcc), '../..');
    return {
      options,
      targets,
      libraries: ['lib64', 'bin', 'bin/x64'].map((name) => path.join(toolkit, name)),
    };
  }
  if (isWindows) fail("Install NVIDIA's CUDA Toolkit 13.0, and put nvcc on the path.");
  const conda = condaFolder('cuda', CUDA_PACKAGES);
  const toolkit = path.join(conda, 'targets/x86_64-linux');
  return {
    // ggml looks for the toolkit before it looks at the compiler.
    options: { ...options, CUDAToolkit_ROOT: toolkit, CMAKE_CUDA_COMPILER: path.join(conda, 'bin/nvcc') },
    targets,
    libraries: [path.join(toolkit, 'lib')],
  };
}

/** @returns {Toolkit} */
function rocm() {
  const ask = (/** @type {string} */ flag) =>
    probe('hipconfig', flag)?.trim() ?? fail("Install AMD's ROCm or HIP SDK, and put hipconfig on the path.");
  const [folder, clang] = [ask('--path'), ask('--hipclangpath')].map((found) => found.replaceAll('\\', '/'));
  /** @type {Record<string, string>} */
  const compilers = isWindows
    ? { CMAKE_C_COMPILER: `${clang}/clang.exe`, CMAKE_CXX_COMPILER: `${clang}/clang++.exe` }
    : { CMAKE_HIP_COMPILER: `${clang}/clang++` };
  const libraries = path.join(folder, isWindows ? 'bin' : 'lib');
  const targets = withRocblasKernels((process.env.GPU_TARGETS || ROCM_TARGETS).split(';'), libraries);
  return {
    options: { GGML_HIP: 'ON', GPU_TARGETS: targets.join(';'), CMAKE_PREFIX_PATH: folder, ...compilers },
    targets,
    libraries: [libraries],
  };
}

/**
 * rocBLAS aborts on a chip that it has no kernels for, and each release of ROCm has another set.
 * @param {string[]} targets
 * @param {string} libraries
 */
function withRocblasKernels(targets, libraries) {
  const kernels = filesUnder(path.join(libraries, 'rocblas'));
  const found = targets.filter((target) => kernels.some((file) => file.includes(target)));
  for (const target of targets.filter((target) => !found.includes(target)))
    console.log(`This ROCm has no rocBLAS kernels for ${target}, so the pack leaves those cards to Vulkan.`);
  return found.length > 0 ? found : fail('No card is left to build for.');
}

const PACKS = { cuda: { backend: 'cuda', toolkit: cuda }, rocm: { backend: 'hip', toolkit: rocm } };

/** @param {keyof typeof PACKS} name */
const buildFolder = (name) => path.join(targetDir, 'packs', name, engineBuild());

/** @param {keyof typeof PACKS} name */
export function builtModule(name) {
  const { backend } = PACKS[name];
  return path.join(buildFolder(name), 'bin', isWindows ? `ggml-${backend}.dll` : `libggml-${backend}.so`);
}

/**
 * @param {keyof typeof PACKS} name
 * @param {Toolkit} toolkit
 */
function compile(name, { options }) {
  const all = {
    CMAKE_BUILD_TYPE: 'Release',
    BUILD_SHARED_LIBS: 'ON',
    CMAKE_BUILD_WITH_INSTALL_RPATH: 'ON',
    CMAKE_INSTALL_RPATH: '$ORIGIN',
    GGML_BACKEND_DL: 'ON',
    GGML_NATIVE: 'OFF',
    GGML_CPU: 'OFF',
    LLAMA_BUILD_COMMON: 'OFF',
    LLAMA_BUILD_APP: 'OFF',
    ...options,
  };
  const folder = buildFolder(name);
  const args = ['-G', 'Ninja', '-S', llamaSource(), '-B', folder];
  args.push(...Object.entries(all).map(([option, value]) => `-D${option}=${value}`));
  // The engine's options are for its own compiler, and would add Vulkan.
  const env = { CMAKE_TOOLCHAIN_FILE: undefined };
  whenChanged(path.join(folder, 'options.stamp'), args.join(), () => {
    rmSync(path.join(folder, 'CMakeCache.txt'), { force: true });
    run('cmake', args, env);
  });
  const jobs = String(availableParallelism());
  run('cmake', ['--build', folder, '--parallel', jobs, '--target', `ggml-${PACKS[name].backend}`], env);
}

/**
 * The libraries that a module needs and the engine lacks, by the name that each is asked for.
 * @param {string} module
 * @param {string[]} folders
 */
function runtimesOf(module, folders) {
  if (!isWindows) {
    const found = librariesOf(module, folders).filter(({ name }) => RUNTIME.test(name));
    return new Map(found.map(({ name, found }) => [name, found]));
  }
  const places = [...folders, ...(process.env.PATH ?? '').split(path.delimiter)];
  const runtimes = new Map([['', module]]);
  // A map's iterator also visits what is added meanwhile.
  for (const file of runtimes.values())
    for (const dll of importsOf(file).filter((name) => RUNTIME.test(name) && !isOfWindows(name))) {
      const found = places.map((place) => path.join(place, dll)).find(existsSync);
      runtimes.set(dll, found ?? fail(`${dll} is needed, and is not on the path.`));
    }
  runtimes.delete('');
  return runtimes;
}

/**
 * rocBLAS and hipBLASLt read kernels from a folder beside them. Those for other cards take gigabytes.
 * @param {string} library
 * @param {string} folder
 * @param {string[]} targets
 */
function copyKernels(library, folder, targets) {
  const name = path.basename(library).replace(/^lib|\..*$/g, '');
  if (!readdirSync(path.dirname(library)).includes(name)) return;
  const filter = (/** @type {string} */ file) => {
    const target = /gfx[0-9a-f]+/.exec(path.basename(file))?.[0];
    return !target || targets.includes(target);
  };
  cpSync(path.join(path.dirname(library), name), path.join(folder, name), {
    recursive: true,
    dereference: true,
    filter,
  });
}

/** @param {keyof typeof PACKS} name */
export async function packageBackend(name) {
  const toolkit = PACKS[name].toolkit();
  compile(name, toolkit);
  const [folder, module] = [emptyWorkFolder(name), builtModule(name)];
  cpSync(module, path.join(folder, path.basename(module)));
  if (!isWindows) run('strip', ['--strip-unneeded', path.join(folder, path.basename(module))]);
  const licences = [];
  for (const [library, found] of runtimesOf(module, toolkit.libraries)) {
    cpSync(realpathSync(found), path.join(folder, library));
    // NVIDIA's libraries look beside themselves already, and may only be passed on unchanged.
    if (!isWindows && name === 'rocm')
      run('patchelf', ['--set-rpath', '$ORIGIN', path.join(folder, library)]);
    copyKernels(found, folder, toolkit.targets);
    const { licence, texts } = runtimeLicence(realpathSync(found));
    licences.push([`${library}: ${licence}`, ...texts].join('\n\n'));
  }
  const own = "The module is a part of llama.cpp, whose licence is among Plimsoll's own.";
  writeFileSync(path.join(folder, 'LICENCES.txt'), `${[own, ...licences].join('\n\n')}\n`);
  return (await archivePack(name, folder, { targets: toolkit.targets })).archive;
}
