import assert from 'node:assert/strict';
import { copyFileSync, existsSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { scratchFolder } from '../../scripts/lib/programs.js';
import { built } from '../../scripts/lib/shell.js';
import { open } from './harness.js';
import { until } from './processes.js';
import { byId, bytesOf } from './steps.js';

const MIB = 2 ** 20;
const CHART = '[data-chart=vram-0]';

/** The height of the newest point of the chart's first line, in pixels from the top. */
async function newestPoint(window) {
  const points = await window.attribute(`${CHART} polyline[stroke*="--chart-1"]`, 'points');
  return points && Number(points.trim().split(/[ ,]/).at(-1));
}

test('the VRAM figure and chart follow the driver', async (t) => {
  const folder = scratchFolder();
  const cards = path.join(folder, 'cards');
  const use = (mib) => {
    writeFileSync(`${cards}.new`, `Stand-in 24G;00000000:01:00.0;24576;${mib};-;35;61\n`);
    renameSync(`${cards}.new`, cards);
  };
  use(2048);
  copyFileSync(built('examples/libstand_in_nvml.so'), path.join(folder, 'libnvidia-ml.so.1'));
  const { window } = await open(t, { env: { LD_LIBRARY_PATH: folder, STAND_IN_NVML: cards } });
  await window.waitFor(byId('hardware'), 'Stand-in 24G');
  await window.click('nav button', 'Dashboard');

  const heights = [];
  for (const mib of [2048, 20_480, 8192]) {
    use(mib);
    await until(`${mib} MiB in the bar`, async () => (await bytesOf(window, 'vram')) === mib * MIB);
    await window.waitFor(byId('vram'), `${mib / 1024}.0`);
    await window.waitFor(`${CHART} ${byId('legend')}`, `${mib / 1024}.0 GiB`);
    heights.push(await until('a line', () => newestPoint(window)));
  }
  const [low, high, middle] = heights;
  assert.ok(Math.abs((low - middle) / (low - high) - 1 / 3) < 0.05, `heights ${heights}`);
});

test('with no driver, VRAM is unknown', async (t) => {
  // On a machine with a real driver, the stand-in with no cards hides it.
  const folder = scratchFolder();
  copyFileSync(built('examples/libstand_in_nvml.so'), path.join(folder, 'libnvidia-ml.so.1'));
  const hasDriver = existsSync('/proc/driver/nvidia');
  const { window } = await open(t, { env: hasDriver ? { LD_LIBRARY_PATH: folder } : {} });
  await window.waitFor(byId('vram'), 'unknown');
  await window.click('nav button', 'Dashboard');
  await window.waitFor('[data-chart=ram] svg');
  await window.waitFor(byId('vram-unknown'));
  assert.deepEqual(await window.texts(CHART), []);
});
