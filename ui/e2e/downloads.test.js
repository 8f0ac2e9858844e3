import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { fixture, scratchFolder } from '../../scripts/lib/programs.js';
import { NOT_INHERITED, built } from '../../scripts/lib/shell.js';
import { ENTER } from './driver.js';
import { open } from './harness.js';
import { REPOSITORY, startHub } from './hub.js';
import { until } from './processes.js';
import { byId, confirmDialog, dialogToClose } from './steps.js';

const QUEUED = byId('queued');
const busyFor = (seconds) => [503, { 'retry-after': seconds }];
/** Another file with the same header. */
const changed = (bytes) => Buffer.concat([bytes, Buffer.alloc(32)]);

async function openDownloads(t, hub) {
  const opened = await open(t, { env: { HF_ENDPOINT: hub.endpoint, HOME: scratchFolder() } });
  await opened.window.click('nav button', 'Models');
  await opened.window.click('[role=tab]', 'Download');
  return opened;
}

const download = (window, name) => window.click(`${byId('variant')}[data-name=${name}] button`, 'Download');

test('a download says why it waits, can be paused meanwhile, and asks before it is deleted', async (t) => {
  const bytes = readFileSync(fixture('tiny-llama'));
  const hub = await startHub(t, { 'tiny-Q8_0.gguf': bytes });
  const { window, home } = await openDownloads(t, hub);

  hub.faults.push(busyFor(600));
  await window.click(byId('get-starter'));
  await window.waitFor(QUEUED, 'Trying again in 10 min: the server answered 503');
  await window.click(`${QUEUED} [aria-label^=Cancel]`);
  await confirmDialog(window);
  await window.waitFor(byId('get-starter'));

  hub.listingFaults.push([429, { 'retry-after': 60 }]);
  await window.type('[aria-label="Search Hugging Face"]', `${REPOSITORY}${ENTER}`);
  await window.waitFor(byId('hub-retry'), 'the hub limits how often it is asked');
  await window.click('form button', 'Asking');

  hub.faults.push('drop', busyFor(600), busyFor(300));
  await download(window, 'tiny-Q8_0');
  await window.waitFor(QUEUED, 'Trying again in 10 min: the server answered 503');
  assert.deepEqual(await window.texts(byId('hub-retry')), [], 'the earlier listing was given up');
  await window.click(`${QUEUED} button`, 'Pause');
  await window.click(`${QUEUED}[data-status=paused] button`, 'Resume');
  await window.waitFor(QUEUED, 'Trying again in 5 min');

  const file = path.join(home, 'models', REPOSITORY, 'tiny-Q8_0.gguf');
  const third = Math.floor(bytes.length / 3);
  const size = third < 1 << 20 ? `${Math.round(third / 1024)} KiB` : `${Math.round(third / (1 << 20))} MiB`;
  await window.click('[aria-label="Cancel tiny-Q8_0"]');
  await window.waitFor('dialog', `This deletes ${size}`);
  await window.click('dialog button', 'Keep it');
  await dialogToClose(window);
  assert.equal(readFileSync(`${file}.part`).length, third);

  await window.click('[aria-label="Cancel tiny-Q8_0"]');
  await confirmDialog(window);
  await until('the part to go', () => readdirSync(path.dirname(file)).length === 0);
  assert.deepEqual(await window.texts(QUEUED), []);
});

test('each quantization keeps the projector that it came with, in the window and on the command line', async (t) => {
  const [model, projector] = ['tiny-llama', 'tiny-projector'].map((name) => readFileSync(fixture(name)));
  const files = {
    'tiny-Q4_0.gguf': model,
    'tiny-Q8_0.gguf': model,
    'tiny-F16.gguf': model,
    'mmproj.gguf': projector,
  };
  const hub = await startHub(t, files);
  const { window, home } = await openDownloads(t, hub);
  const env = {
    ...process.env,
    ...NOT_INHERITED,
    HOME: home,
    PLIMSOLL_HOME: home,
    HF_ENDPOINT: hub.endpoint,
  };
  // Not `plimsoll()`, under which the hub could not answer.
  const models = (...args) => promisify(execFile)(built('plimsoll'), ['models', ...args], { env });

  hub.faults.push(busyFor(1));
  const { stderr } = await models('get', `${REPOSITORY}:Q4_0`);
  assert.match(stderr, /^Trying again in 1 second: the server answered 503 Service Unavailable\.$/m);

  files['mmproj.gguf'] = changed(projector);
  await window.type('[aria-label="Search Hugging Face"]', `${REPOSITORY}${ENTER}`);
  await download(window, 'tiny-Q8_0');
  await window.waitFor(`${QUEUED}[data-status=done]`, 'version-2');
  await window.waitFor(`${byId('variant')}[data-name=tiny-Q8_0]`, 'You have it');
  assert.match((await models('get', `${REPOSITORY}:F16`)).stderr, /The new files go to .*version-2/);

  const folder = path.join(home, 'models', REPOSITORY);
  const listed = JSON.parse((await models('list', 'tiny-', '--json')).stdout).models;
  assert.deepEqual(
    Object.fromEntries(listed.map((row) => [row.name, path.relative(folder, row.projector)])),
    {
      'tiny-Q4_0': 'mmproj.gguf',
      'tiny-Q8_0': 'version-2/mmproj.gguf',
      'tiny-F16': 'version-2/mmproj.gguf',
    },
  );
  assert.ok(readFileSync(path.join(folder, 'mmproj.gguf')).equals(projector));

  await window.click(`${QUEUED} [aria-label=Dismiss]`);
  await until('the row to go', async () => (await window.texts(QUEUED)).length === 0);
  assert.ok(existsSync(path.join(folder, 'version-2/tiny-Q8_0.gguf')));
});

test('a failed search, a mistyped name and a failed download each say what they are, also after a restart', async (t) => {
  const hub = await startHub(t, { 'tiny-Q8_0.gguf': readFileSync(fixture('tiny-llama')) });
  const { window, home } = await openDownloads(t, hub);
  const search = (text) => window.type('[aria-label="Search Hugging Face"]', `${text}${ENTER}`);
  hub.searchFaults.push([501]);
  await search('tiny');
  await window.waitFor(`${byId('failure')} h3`, 'The search failed');

  hub.listingFaults.push([401]);
  await search('maker/tyni');
  await window.waitFor(byId('failure'), 'Check its spelling');
  assert.deepEqual(await window.texts(`${byId('failure')} h3`), ['The repository could not be opened']);

  hub.faults.push([501]);
  await search(REPOSITORY);
  await download(window, 'tiny-Q8_0');
  await window.waitFor(byId('variant'), 'Failed');
  await window.close();
  const { window: again } = await open(t, {
    home,
    env: { HF_ENDPOINT: hub.endpoint, HOME: scratchFolder() },
  });
  await again.waitFor(`${QUEUED}[data-status=failed]`, 'the server answered 501');
  await again.click(`${QUEUED} button`, 'Try again');
  await again.waitFor(`${QUEUED}[data-status=done]`);
});
