// The shader compiler and headers that the Vulkan module is built with.

import { homedir } from 'node:os';
import path from 'node:path';
import { isWindows, run, whenChanged } from './shell.js';
import { ensureSystemPackages, forVulkan, onPath } from './system-packages.js';

// An older glslc, such as Debian 12's, leaves out the matrix and integer-dot shaders that cards need
// for speed. A glslang that is newer than its spirv-tools fails on llama.cpp's flash_attn_cm2 shader.
const PACKAGES = [
  'shaderc=2026.2',
  'glslang=16.3.0',
  'spirv-tools=2026.2',
  'libvulkan-headers',
  'libvulkan-loader',
  'spirv-headers',
];

export function ensureVulkanSdk() {
  if (process.env.VULKAN_SDK) return;
  const conda = isWindows ? undefined : ['micromamba', 'mamba', 'conda'].find(onPath);
  if (!conda) {
    ensureSystemPackages(forVulkan);
    console.log("\nUsing the system's glslc. For full GPU speed on an older system, see docs/building.md.");
    return;
  }
  const cache = process.env.XDG_CACHE_HOME ?? path.join(homedir(), '.cache');
  const sdk = path.join(cache, 'plimsoll-dev/vulkan-sdk');
  whenChanged(path.join(sdk, 'packages.stamp'), PACKAGES.join(' '), () => {
    run(conda, [
      'create',
      '--yes',
      '--quiet',
      '--prefix',
      sdk,
      '--override-channels',
      '--channel',
      'conda-forge',
      ...PACKAGES,
    ]);
  });
  process.env.VULKAN_SDK = sdk;
}
