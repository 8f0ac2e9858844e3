import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import {
  appendFileSync,
  copyFileSync,
  existsSync,
  linkSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  realpathSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { after, test } from 'node:test';
import { rm } from 'node:fs/promises';
import { fixture, scratchFolder, setFlags } from '../../scripts/lib/programs.js';
import { engineBuild } from '../../scripts/lib/release.js';
import { built } from '../../scripts/lib/shell.js';
import { version } from '../../scripts/package/contents.js';
import { archivePack } from '../../scripts/package/pack-archive.js';
import { open } from './harness.js';
import { until } from './processes.js';
import { ask, byId, command, waitUntilReady } from './steps.js';

const MODULE = 'libggml-vulkan.so';
const DRIVERS = '/usr/share/vulkan/icd.d';
const LAVAPIPE = {
  VK_ICD_FILENAMES: readdirSync(DRIVERS)
    .filter((name) => name.startsWith('lvp_icd'))
    .map((name) => path.join(DRIVERS, name))
    .join(':'),
  GGML_VK_VISIBLE_DEVICES: '0',
};
const ON_VULKAN = {
  model: fixture('filled-small-mtp'),
  device: 'Vulkan0',
  'ctx-size': 512,
  'n-predict': 6,
  temp: 0,
};

async function makePack(name, module, options) {
  const folder = scratchFolder();
  copyFileSync(built(MODULE), path.join(folder, module));
  return archivePack(name, folder, { into: scratchFolder(), ...options });
}

const vulkan = await makePack('vulkan', MODULE);

/** The releases' server. Each entry of `faults` spoils one download. */
async function startReleases(t, newest = version) {
  const releases = { faults: [], downloadsFrom: [], checks: 0, bytes: readFileSync(vulkan.archive) };
  const server = createServer(({ url, headers }, response) => {
    if (url === '/releases/latest') {
      releases.checks += 1;
      return response.writeHead(302, { location: `/releases/tag/v${newest}` }).end();
    }
    if (url.includes('/tag/')) return response.writeHead(200, { 'content-type': 'text/html' }).end('<html>');
    if (url !== `/releases/download/v${version}/${vulkan.published.file}`)
      return response.writeHead(404).end();
    const first = Number(/\d+/.exec(headers.range ?? '0')[0]);
    const [{ bytes }, fault] = [releases, releases.faults.shift()];
    releases.downloadsFrom.push(first);
    const range = `bytes ${first}-${bytes.length - 1}/${bytes.length}`;
    response.writeHead(headers.range ? 206 : 200, {
      'content-length': bytes.length - first,
      'content-range': range,
    });
    if (!fault) return response.end(bytes.subarray(first));
    response.write(bytes.subarray(first, first + 1e6), () => fault === 'drop' && response.socket.end());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return Object.assign(releases, { address: `http://127.0.0.1:${server.address().port}/releases` });
}

let installs = 0;

/** The app as it is installed, but without Vulkan's module, so that only a pack can bring it. */
function install(address, packs = [vulkan.published]) {
  // Beside the build, since a hard link cannot cross disks.
  const folder = built(`installed-${process.pid}-${installs++}`);
  after(() => rm(folder, { recursive: true }));
  mkdirSync(folder);
  for (const name of readdirSync(built('')))
    if (/^plimsoll(-desktop|-engine)?$|^lib(ggml|llama|mtmd).*\.so/.test(name) && name !== MODULE)
      linkSync(realpathSync(built(name)), path.join(folder, name));
  const release = (engine_build) =>
    writeFileSync(path.join(folder, 'release.json'), JSON.stringify({ engine_build, address, packs }));
  release(engineBuild());
  const home = scratchFolder();
  const env = { ...process.env, ...LAVAPIPE, PLIMSOLL_HOME: home };
  const plimsoll = (...args) =>
    new Promise((resolve) =>
      execFile(path.join(folder, 'plimsoll'), [...args, '--json'], { env }, (_, out) =>
        resolve(JSON.parse(out)),
      ),
    );
  const pack = async (name, ...args) =>
    (await plimsoll('backends', ...args)).backends.find((one) => one.name === name);
  return { home, release, plimsoll, pack, binary: path.join(folder, 'plimsoll-desktop') };
}

test('the command line downloads, resumes, uses and removes a pack, and names one that has gone bad', async (t) => {
  const releases = await startReleases(t);
  const { home, release, plimsoll, pack } = install(releases.address);
  const chat = () => plimsoll('chat', 'Hi', ...setFlags(ON_VULKAN));
  assert.equal((await chat()).error.code, 'backend-unavailable');
  assert.equal((await pack('vulkan')).download_bytes, releases.bytes.length);

  releases.bytes[2e6] ^= 1;
  assert.match((await plimsoll('backends', 'install', 'vulkan')).error.message, /checksum/);
  assert.equal((await pack('vulkan')).state, 'absent');
  releases.bytes[2e6] ^= 1;

  Object.assign(releases, { faults: ['drop'], downloadsFrom: [] });
  assert.equal((await pack('vulkan', 'install', 'vulkan')).state, 'installed');
  assert.deepEqual(releases.downloadsFrom, [0, 1e6]);
  const reply = await chat();
  assert.equal(reply.text, 'abcdef', JSON.stringify(reply));
  assert.ok(reply.allocated.some(({ name, weights_bytes }) => name === 'Vulkan0' && weights_bytes > 1e6));

  release('another-build');
  assert.equal((await pack('vulkan')).state, 'stale');
  release(engineBuild());
  appendFileSync(path.join(home, 'backends/vulkan', MODULE), 'x');
  assert.match((await chat()).error.evidence.join(), /The Vulkan pack is damaged/);

  assert.equal((await pack('vulkan', 'remove', 'vulkan')).state, 'absent');
  assert.deepEqual(readdirSync(path.join(home, 'backends')), []);
});

test('a build with no address takes only a file, of its own engine, and names a missing driver', async () => {
  const { plimsoll, pack } = install(null, []);
  assert.match((await plimsoll('backends', 'install', 'cuda')).error.message, /Install it from a file/);
  assert.match((await plimsoll('update')).error.message, /does not know where/);
  const foreign = await makePack('cuda', 'libggml-cuda.so', { engine_build: 'another-build' });
  assert.equal((await plimsoll('backends', 'install', foreign.archive)).error.code, 'pack-refused');
  assert.equal((await pack('vulkan', 'install', vulkan.archive)).state, 'installed');
  if (existsSync('/proc/driver/nvidia')) return;

  const cuda = await pack('cuda', 'install', (await makePack('cuda', 'libggml-cuda.so')).archive);
  assert.deepEqual([cuda.state, /NVIDIA's driver is not installed/.test(cuda.problem)], ['unusable', true]);
  assert.equal((await plimsoll('chat', 'Hi', ...setFlags({ ...ON_VULKAN, device: 'auto' }))).text, 'abcdef');
});

test('the window downloads a pack across a restart, replies with it, and removes it', async (t) => {
  const releases = await startReleases(t);
  const { home, binary } = install(releases.address);
  const ROW = '[data-pack=vulkan]';
  releases.faults.push('stall');
  const first = (await open(t, { home, binary, env: LAVAPIPE })).window;
  await first.click('nav button', 'Preferences');
  await first.click(`${ROW} button`, 'Download');
  await first.waitFor(byId('queued'), 'Vulkan pack');
  const part = path.join(home, 'backends/vulkan.tar.gz.part');
  await until('the first bytes', () => existsSync(part) && statSync(part).size === 1e6);
  await first.close();

  const { window } = await open(t, { home, binary, env: LAVAPIPE });
  await window.waitFor(byId('new-pack'), 'The Vulkan pack is installed');
  assert.deepEqual(releases.downloadsFrom, [0, 1e6]);
  for (const [key, value] of Object.entries(ON_VULKAN)) await command(window, 'set_setting', { key, value });
  await command(window, 'load', {});
  await waitUntilReady(window);
  assert.equal(await ask(window, 'Hi'), 'abcdef');
  const engines = window.processes().filter(({ name }) => name === 'plimsoll-engine');
  assert.ok(
    engines.some(({ pid }) =>
      readFileSync(`/proc/${pid}/maps`, 'utf8').includes(path.join(home, 'backends/vulkan', MODULE)),
    ),
  );

  // With no second backend, the CPU is the only rival.
  await command(window, 'race_backends', {});
  await window.click('nav button', 'Tune');
  await window.waitFor(byId('tune-summary'));
  assert.equal((await window.texts(byId('candidate'))).length, 2);
  await waitUntilReady(window);

  await window.click('nav button', 'Preferences');
  await window.click(`${ROW} button`, 'Remove');
  await window.waitFor('body', 'Unload it, and then remove the pack');
  await command(window, 'unload', {});
  await window.click(`${ROW} button`, 'Remove');
  await window.waitFor(`${ROW}[data-state=absent]`);
  assert.deepEqual(readdirSync(path.join(home, 'backends')), []);
});

test('the window offers the pack that suits the card, and looks for an update only when it is told to', async (t) => {
  const releases = await startReleases(t, '99.1.0');
  const { home, binary, plimsoll } = install(releases.address, [
    { ...vulkan.published, name: 'cuda', size_bytes: 400 * 2 ** 20 },
  ]);
  const folder = scratchFolder();
  writeFileSync(path.join(folder, 'cards'), 'Stand-in 24G;00000000:01:00.0;24576;100;-;35;61;89\n');
  copyFileSync(built('examples/libstand_in_nvml.so'), path.join(folder, 'libnvidia-ml.so.1'));
  const env = { LD_LIBRARY_PATH: folder, STAND_IN_NVML: path.join(folder, 'cards') };
  const first = (await open(t, { home, binary, env })).window;
  await first.waitFor(byId('pack-offer'), 'The CUDA pack suits your Stand-in 24G');
  await first.waitFor(`${byId('pack-offer')} button`, 'Download 400 MiB');

  await first.click('nav button', 'Preferences');
  assert.equal(releases.checks, 0);
  await first.click(byId('check-now'));
  await first.waitFor(byId('update'), 'Plimsoll 99.1.0 is out');
  await first.click('#update-checks');
  await until('a second check', () => releases.checks === 2);
  await first.close();
  await (await open(t, { home, binary })).window.waitFor(`${byId('update')} button`, 'Open its page');

  assert.deepEqual((await plimsoll('update')).update, {
    version: '99.1.0',
    page: `${releases.address}/tag/v99.1.0`,
  });
  assert.equal((await install((await startReleases(t)).address).plimsoll('update')).update, null);
});
