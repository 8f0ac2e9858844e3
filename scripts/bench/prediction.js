// Predicted speed against the speed that is measured right beside it.

import { execFileSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { NOTHING_SAVED, fixture, llamaTool, plimsoll, scratchFolder, setFlags } from '../lib/programs.js';
import { startRpcServer } from '../lib/rpc-server.js';
import { serve } from '../lib/serve.js';
import { interleave, median } from './results.js';

const TYPES = process.env.QUANTIZATIONS?.split(',') ?? ['Q8_0', 'Q4_0', 'Q4_K_M'];
const CACHES = process.env.CACHE_TYPES?.split(',') ?? ['f16', 'q8_0'];
const [DEPTH, READ, WRITTEN] = [2048, 512, 32];
/** A small model is done so soon that one hiccup of the machine would decide its speed. */
const LEAST_MEASURING_MS = 4000;
const REPLY_SECONDS = 3;
const WARM_UP = { story: 9, length: 8, written: 2 };
const SETTINGS = { ...NOTHING_SAVED, 'ctx-size': 4096, 'spec-type': 'none', 'ignore-eos': true };

/** @typedef {Record<string, string | number | boolean>} Settings */
/** @typedef {Awaited<ReturnType<typeof serve>>} Server */

/** @param {string} variable It lists Q8_0 files, as PATH lists folders. */
const filesIn = (variable) => process.env[variable]?.split(path.delimiter);

/**
 * Tokens a second of reading and of writing.
 * @param {string} home
 * @param {Settings} settings
 * @returns {number[]}
 */
function predicted(home, settings, depth = 0) {
  const { speed } = plimsoll(home, ['plan', '--depth', String(depth), ...setFlags(settings)]);
  return [speed.prompt_tokens_per_second, speed.generation_tokens_per_second];
}

/**
 * The same for one reply. Each `story` is another text, which goes on as `ending` after `kept` tokens.
 * @param {Server} server
 * @param {{ story: number, length: number, written: number, kept?: number, ending?: number }} prompt
 * @returns {Promise<number[]>}
 */
async function reply(server, { story, length, written, kept = length, ending = story }) {
  const prompt = Array.from(
    { length },
    (_, place) => 300 + ((((place < kept ? story : ending) + 1) * 7919 + place * 104_729) % 20_000),
  );
  const { timings, error } = await (
    await server.post('/v1/completions', { prompt, max_tokens: written })
  ).json();
  if (error) throw new Error(error.message);
  return [timings.prompt_per_second, timings.predicted_per_second];
}

/**
 * The same at a depth, up to which the server has read the `story`. It is the median of as many replies as fit the time.
 * @param {Server} server
 * @param {number} story
 * @param {number} depth
 */
async function measured(server, story, depth) {
  /** @type {number[][]} */
  const [reading, writing] = [[], []];
  const started = performance.now();
  do {
    // Each round has another ending, which the server cannot have kept.
    const prompt = { story, kept: depth, ending: 100 * story + 10 + reading.length };
    writing.push((await reply(server, { ...prompt, length: depth + 2, written: WRITTEN }))[1]);
    reading.push((await reply(server, { ...prompt, length: depth + READ, written: 1 }))[0]);
  } while (performance.now() - started < LEAST_MEASURING_MS);
  return [median(reading), median(writing)];
}

/**
 * In percent of the truth.
 * @param {number[]} prediction
 * @param {number[]} truth
 */
const errors = (prediction, truth) => prediction.map((speed, part) => 100 * (speed / truth[part] - 1));

/**
 * Each prediction is from an empty data folder, but for the one that follows one reply.
 * @param {Settings} settings
 */
async function compare(settings) {
  const home = scratchFolder();
  const server = await serve(settings, { home });
  await reply(server, WARM_UP);
  const unseen = predicted(home, settings);
  const written = Math.max(WRITTEN, Math.round(REPLY_SECONDS * unseen[1]));
  await reply(server, { story: 1, length: READ, written });
  const [taught, truth] = [predicted(home, settings), await measured(server, 2, 0)];
  await reply(server, { story: 2, length: DEPTH, written: 1 });
  const deep = errors(predicted(scratchFolder(), settings, DEPTH), await measured(server, 2, DEPTH));
  await server.stop();
  return { empty: errors(unseen, truth), deep, corrected: errors(taught, truth) };
}

/**
 * It takes one that lies beside the model, as `model.gguf.Q4_0`.
 * @param {string} model
 * @param {string} type
 */
function quantized(model, type) {
  const beside = type === 'Q8_0' ? model : `${model}.${type}`;
  if (existsSync(beside)) return { file: beside, remove() {} };
  const file = path.join(scratchFolder(), 'model.gguf');
  execFileSync(llamaTool('llama-quantize'), ['--allow-requantize', model, file, type], { stdio: 'ignore' });
  return { file, remove: () => rmSync(file) };
}

/**
 * @param {string} name
 * @param {string[]} models
 */
async function accuracyOn(name, models) {
  /** @type {Awaited<ReturnType<typeof compare>>[]} */
  const all = [];
  for (const [model, type] of models.flatMap((model) => TYPES.map((type) => [model, type]))) {
    const { file, remove } = quantized(model, type);
    for (const cache of CACHES) {
      const found = await compare({ model: file, ...SETTINGS, 'cache-type-k': cache, 'cache-type-v': cache });
      const shown = Object.entries(found).map(
        ([when, pair]) => `${when} ${pair.map((error) => error.toFixed(0))}`,
      );
      console.log(
        `${path.basename(model)} ${type} ${cache}, % too fast in reading and writing: ${shown.join('; ')}`,
      );
      all.push(found);
    }
    remove();
  }
  return ['reading', 'writing'].flatMap((work, part) => {
    const ours = all.flatMap(({ empty, deep }) => [empty[part], deep[part]]).map(Math.abs);
    const corrected = all.map(({ corrected }) => Math.abs(corrected[part]));
    return [
      { name: `${name}: the error in ${work}`, unit: '%', ours, atMost: 10 },
      { name: 'The worst of those', unit: '%', ours: [Math.max(...ours)], atMost: 25 },
      { name: 'After one reply', unit: '%', ours: corrected, atMost: 5 },
    ];
  });
}

export async function predictionAccuracy() {
  const heldOut = filesIn('HELD_OUT_MODELS');
  return [
    ...(await accuracyOn('Models', filesIn('MODELS') ?? [fixture('smol-135m'), fixture('smol-360m')])),
    ...(heldOut ? await accuracyOn('Held out', heldOut) : []),
  ];
}

export async function splitPrediction() {
  const rpc = await startRpcServer();
  // The connection that found it listening has to close before a plan blocks this process.
  await sleep(200);
  const settings = { model: fixture('smol-360m'), ...SETTINGS, rpc: rpc.endpoint, 'n-gpu-layers': 16 };
  /** @type {number[][]} */
  const found = [];
  for (let story = 0; story < 3; story++) {
    // The server answers one client at a time, so the plan comes before the load.
    const prediction = predicted(scratchFolder(), settings);
    const server = await serve(settings);
    await reply(server, WARM_UP);
    found.push(errors(prediction, await measured(server, story, 0)));
    await server.stop();
  }
  rpc.stop();
  return ['reading', 'writing'].map((work, part) => ({
    name: `Half of the layers on an RPC server: the error in ${work}`,
    unit: '%',
    ours: found.map((pair) => Math.abs(pair[part])),
    atMost: 25,
  }));
}

/** A plan that is a little short of RAM for its mapped weights makes the same dry run, and has no speed. */
export async function predictionCost() {
  const fixed = { model: fixture('smol-360m'), ...SETTINGS, parallel: 1, 'load-mode': 'mmap', repack: 'off' };
  const home = scratchFolder();
  const time = (/** @type {Settings} */ settings, /** @type {boolean} */ hasSpeed) => () => {
    const started = performance.now();
    const { speed, fits } = plimsoll(home, ['plan', ...setFlags(settings)]);
    if (!fits || Boolean(speed) !== hasSpeed) throw new Error('The plans are not the two that were meant.');
    return performance.now() - started;
  };
  const first = time(fixed, true)();
  const { ours, peer } = await interleave(31, {
    ours: time(fixed, true),
    peer: time({ ...fixed, 'memory-budget': 'CPU:1400' }, false),
  });
  return [
    { name: 'The first plan, which times the CPU', unit: 'ms', ours: [first] },
    { name: 'What a prediction adds to a plan', unit: 'ms', ours: [median(ours) - median(peer)], atMost: 20 },
  ];
}
