// `npm run bench [NAME...]`: every figure is a ratio to a peer measured in the same run.

import { cpus } from 'node:os';
import { apiCrowd, apiSpeed } from './bench/api.js';
import { chats } from './bench/chats.js';
import { budgets, firstToken, reuseWithoutRewinding } from './bench/contexts.js';
import { indexingSpeed, recall } from './bench/documents.js';
import { footprint, startUp } from './bench/footprint.js';
import { firstRequest } from './bench/check.js';
import { underSchema } from './bench/schema.js';
import { library } from './bench/library.js';
import { alone, behindLongPrompt, together } from './bench/parallel.js';
import { planAccuracy, planSpeed } from './bench/plan.js';
import { predictionAccuracy, predictionCost, splitPrediction } from './bench/prediction.js';
import { printResults } from './bench/results.js';
import { againstLlamaServer, autoOnEditing, autoOnProse, fixedSettings } from './bench/speculation.js';
import { engineSpeed, windowSpeed } from './bench/speed.js';
import { build } from './lib/cargo.js';
import { setUp } from './lib/setup.js';
import { fail, hideGpus } from './lib/shell.js';

/** @type {Record<string, () => Promise<import('./bench/results.js').Result[]>>} */
const BENCHMARKS = {
  engine: engineSpeed,
  window: windowSpeed,
  footprint,
  'start-up': startUp,
  library,
  chats,
  'documents-indexing': indexingSpeed,
  'documents-recall': recall,
  'api-speed': apiSpeed,
  'api-crowd': apiCrowd,
  'parallel-together': together,
  'parallel-alone': alone,
  'parallel-fairness': behindLongPrompt,
  plan: planSpeed,
  peak: planAccuracy,
  'prediction-accuracy': predictionAccuracy,
  'prediction-split': splitPrediction,
  'prediction-cost': predictionCost,
  'check-first-request': firstRequest,
  'speculation-schema': underSchema,
  'contexts-first-token': firstToken,
  'contexts-reuse': reuseWithoutRewinding,
  'contexts-budgets': budgets,
  'speculation-auto-editing': autoOnEditing,
  'speculation-auto-prose': autoOnProse,
  'speculation-fixed': fixedSettings,
  'speculation-peer': againstLlamaServer,
};

/** @param {string} asked A name, or the first words of several: `speculation` is all of its parts. */
function named(asked) {
  const found = Object.keys(BENCHMARKS).filter((name) => `${name}-`.startsWith(`${asked}-`));
  return found.length > 0 ? found : fail(`The benchmarks are: ${Object.keys(BENCHMARKS).join(', ')}`);
}

const names = process.argv.length > 2 ? process.argv.slice(2).flatMap(named) : Object.keys(BENCHMARKS);

hideGpus();
setUp({ testing: true });
build(['--examples']);

const results = [];
for (const name of names) {
  console.log(`\nMeasuring: ${name}`);
  const measured = await BENCHMARKS[name]();
  printResults(measured);
  results.push(...measured);
}
console.log(`\n${cpus()[0].model}, ${cpus().length} logical cores. Medians, with the lowest and highest.\n`);
if (!printResults(results)) fail('A target was missed.');
