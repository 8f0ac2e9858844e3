import assert from 'node:assert/strict';
import { copyFileSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, scratchFolder } from '../../scripts/lib/programs.js';
import { startRpcServer } from '../../scripts/lib/rpc-server.js';
import { built } from '../../scripts/lib/shell.js';
import { open } from './harness.js';
import { until } from './processes.js';
import {
  apply,
  ask,
  byId,
  chooseSetting,
  lastReply,
  lastReplyStats,
  sendMessage,
  waitUntilReady,
} from './steps.js';

const EXACT = `${byId('plan-verdict')}[data-stage=exact]`;
const RIGHT_ARROW = '\uE014';

const planned = async (window, device) =>
  Number(await window.attribute(`${byId('part-planned')}[data-device=${device}]`, 'data-bytes'));

async function rpcServer(t) {
  const server = await startRpcServer();
  t.after(server.stop);
  return server.endpoint;
}

async function chooseAll(window, settings) {
  for (const [key, value] of Object.entries(settings)) await chooseSetting(window, key, value);
}

test('the bar and the verdict follow the slider, and the plan offers fixes and a chart', async (t) => {
  const { window } = await open(t);
  const model = fixture('shape-qwen3.6-27b-mtp');
  await chooseAll(window, { rpc: await rpcServer(t), 'memory-budget': 'RPC0:12000', model });
  await window.click('nav button', 'Plan');
  await window.waitFor(byId('plan-summary'), 'of 66 layers are on RPC0');
  await window.waitFor('[data-chart=context] svg');
  await window.waitFor(`[data-chart=context] ${byId('legend')}`, 'q4_0');

  await chooseAll(window, { parallel: 1, 'n-gpu-layers': 40, 'ctx-size': 8192 });
  await window.waitFor(`${EXACT}[data-context="8192"]`, 'Fits');
  const before = await planned(window, 'RPC0');
  await window.type('[data-key=ctx-size] [type=range]', RIGHT_ARROW.repeat(8));
  await window.waitFor(`${EXACT}[data-context="131072"]`, 'Does not fit: RPC0');
  assert.ok((await planned(window, 'RPC0')) > before + 4 * 2 ** 30);
  await window.waitFor(`${byId('plan-summary')} ${byId('fix')}`, 'Use a context of');
  await window.waitFor(byId('load-anyway'));
});

test('a load that does not fit is refused, loads anyway when told to, and is mended by its fix', async (t) => {
  const { window } = await open(t, { args: [fixture('tiny-llama')] });
  await waitUntilReady(window);
  await chooseAll(window, { 'n-predict': 10, 'memory-budget': 'CPU:1200', 'ctx-size': 131_072 });
  const refusal = `${byId('failure')}[data-code=out-of-memory]`;
  await window.click(byId('apply'));
  await window.waitFor(refusal, 'short');
  await waitUntilReady(window);
  await window.click(`${refusal} ${byId('load-anyway')}`);
  await window.waitFor(byId('context-use'), '131,072');

  await chooseSetting(window, 'ctx-size', 200_000);
  await window.click(byId('apply'));
  await window.click(`${refusal} ${byId('fix')}`, 'Use a context of');
  await window.waitFor(EXACT, 'Fits');
  await waitUntilReady(window);
  await ask(window, 'hello');
  assert.equal((await lastReplyStats(window)).generated_tokens, 10);
});

test('the engine that holds an RPC server plans for it in mid-reply', async (t) => {
  const { window } = await open(t, { args: [fixture('tiny-llama')] });
  await waitUntilReady(window);
  await chooseAll(window, { 'ignore-eos': true, rpc: await rpcServer(t) });
  await apply(window);
  await window.waitFor(byId('load-bar'), 'RPC0');
  await sendMessage(window, 'go on');
  await until('some text', () => lastReply(window));

  await chooseSetting(window, 'ctx-size', 65_536);
  await window.waitFor(`${EXACT}[data-context="65536"]`, 'Fits');
  assert.ok((await planned(window, 'RPC0')) > 100e6);
  assert.equal(await window.attribute(byId('engine-status'), 'data-replying'), 'true');
  await apply(window);
  await window.waitFor(byId('context-use'), '65,536');
});

test('a card ticked in the form runs the model, and its measured overhead is in the next plan', async (t) => {
  const [folder, drivers] = [scratchFolder(), '/usr/share/vulkan/icd.d'];
  const lavapipe = readdirSync(drivers).flatMap((name) =>
    name.startsWith('lvp_icd') ? path.join(drivers, name) : [],
  );
  copyFileSync(built('examples/libstand_in_nvml.so'), path.join(folder, 'libnvidia-ml.so.1'));
  writeFileSync(path.join(folder, 'cards'), 'llvmpipe;-;8192;1500;500;35;61\n');
  const env = {
    VK_ICD_FILENAMES: lavapipe.join(':'),
    GGML_VK_VISIBLE_DEVICES: '0',
    LD_LIBRARY_PATH: folder,
    STAND_IN_NVML: path.join(folder, 'cards'),
  };
  const { window } = await open(t, { args: [fixture('tiny-llama')], env });
  await waitUntilReady(window);
  await chooseAll(window, { 'n-predict': 10, 'ctx-size': 1024 });
  await window.click('[data-key=device] [data-device=Vulkan0] input');
  await apply(window);
  await ask(window, 'hello');
  assert.equal((await lastReplyStats(window)).generated_tokens, 10);

  await window.click('nav button', 'Plan');
  const row = (id) => `tbody[data-device=Vulkan0] ${byId(id)}`;
  await window.waitFor(row('measured'), '500 MiB');
  await window.waitFor(row('planned'), '~220 MiB');
  await chooseSetting(window, 'ctx-size', 1000);
  await window.waitFor(`${row('planned')} .total`, '500 MiB');
});
