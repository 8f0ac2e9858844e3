// How fast the plan comes, and how near it is to what the engine's process really takes.

import { readFileSync } from 'node:fs';
import { Window } from '../../ui/e2e/driver.js';
import { descendants } from '../../ui/e2e/processes.js';
import { byId, chooseSetting } from '../../ui/e2e/steps.js';
import { fixture, openChat, plimsoll, scratchFolder, setFlags } from '../lib/programs.js';
import { startRpcServer } from '../lib/rpc-server.js';
import { interleave } from './results.js';

const ROUNDS = 7;
const MIB = 2 ** 20;
const LARGE = 'shape-qwen3.6-27b-mtp';

/** In the page: moves the slider, and times the frame after the bar's change and after the exact plan. */
const SLIDE = `
  const slider = document.querySelector('[data-key=ctx-size] [type=range]');
  const read = (id, name) => document.querySelector('[data-testid=' + id + ']')?.dataset[name];
  const [bytes, context, start] = [read('part-planned', 'bytes'), read('plan-verdict', 'context'), performance.now()];
  const when = (isDone) => new Promise(function check(resolve) {
    requestAnimationFrame(() => (isDone() ? setTimeout(() => resolve(performance.now() - start)) : check(resolve)));
  });
  slider.value = arguments[0];
  slider.dispatchEvent(new Event('input', { bubbles: true }));
  return Promise.all([
    when(() => read('part-planned', 'bytes') !== bytes),
    when(() => read('plan-verdict', 'context') !== context && ['exact', 'finding-fixes'].includes(read('plan-verdict', 'stage'))),
  ]);`;

/** @param {string} rpc */
async function sliderTimes(rpc) {
  const window = await Window.open({ home: scratchFolder() });
  try {
    const settings = { rpc, model: fixture(LARGE), 'n-gpu-layers': 'all', 'ctx-size': 512 };
    for (const [key, value] of Object.entries(settings)) await chooseSetting(window, key, value);
    /** @type {[number, number][]} */
    const times = [];
    // Each stop once, so that no dry run is answered from memory.
    for (const stop of [3, 9, 14, 6, 17, 11, 2, 15, 8, 18, 12]) {
      await window.waitFor(`${byId('plan-verdict')}[data-stage=exact]`);
      times.push(await window.run(SLIDE, stop));
    }
    return { bar: times.map(([bar]) => bar), exact: times.map(([, exact]) => exact) };
  } finally {
    await window.close();
  }
}

export async function planSpeed() {
  const [home, server] = [scratchFolder(), await startRpcServer()];
  /**
   * @param {string} model
   * @param {Record<string, string | number>} settings
   */
  const timed = (model, settings) => {
    const args = ['plan', '--model', fixture(model), ...setFlags({ rpc: server.endpoint, ...settings })];
    return () => {
      const start = performance.now();
      plimsoll(home, args);
      return performance.now() - start;
    };
  };
  try {
    const { bar, exact } = await sliderTimes(server.endpoint);
    const { fixed, context, layers, experts } = await interleave(ROUNDS, {
      fixed: timed(LARGE, { 'ctx-size': 32_768, 'n-gpu-layers': 'all' }),
      context: timed(LARGE, { 'ctx-size': 'max', 'spec-type': 'draft-mtp', 'memory-budget': 'RPC0:20000' }),
      layers: timed(LARGE, { 'ctx-size': 'max', 'spec-type': 'draft-mtp', 'memory-budget': 'RPC0:12000' }),
      experts: timed('shape-gemma4-26b-a4b', { 'ctx-size': 'max', 'memory-budget': 'RPC0:8000' }),
    });
    return [
      { name: '27B: the bar follows the context slider', unit: 'ms', ours: bar, atMost: 100 },
      { name: '27B: the exact plan follows the slider', unit: 'ms', ours: exact, atMost: 1000 },
      { name: '27B: `plimsoll plan` of fixed settings', unit: 'ms', ours: fixed, atMost: 1000 },
      { name: '27B with MTP: fitting the context', unit: 'ms', ours: context, atMost: 3000 },
      { name: '27B with MTP: fitting layers and context', unit: 'ms', ours: layers, atMost: 3000 },
      { name: '26B MoE: fitting experts and context', unit: 'ms', ours: experts, atMost: 3000 },
    ];
  } finally {
    server.stop();
  }
}

export async function planAccuracy() {
  const settings = { device: 'none', 'ctx-size': 8192, 'ignore-eos': true };
  const chat = openChat(fixture('smol-360m'), settings);
  const reply = await chat.ask('The tide came in. '.repeat(1620));
  const [engine] = descendants(chat.pid);
  const peak =
    Number(/^VmHWM:\s+(\d+)/m.exec(readFileSync(`/proc/${engine.pid}/status`, 'utf8'))?.[1]) / 1024;
  chat.close();
  if (reply.prompt_tokens + reply.generated_tokens !== settings['ctx-size'])
    throw new Error('The context was not filled');
  const name = 'Plan against the peak memory of the engine, context full';
  return [
    {
      name,
      unit: 'MiB',
      ours: [reply.planned[0].total_bytes / MIB],
      peer: [peak],
      atLeast: 0.95,
      atMost: 1.05,
    },
  ];
}
