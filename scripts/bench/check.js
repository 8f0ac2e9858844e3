// What the check costs the first request to a model that has never been loaded.

import { fixture, plimsoll, scratchFolder } from '../lib/programs.js';
import { serve } from '../lib/serve.js';
import { interleave } from './results.js';

const QUESTION = { messages: [{ role: 'user', content: 'What is the capital of France?' }], temperature: 0 };

export async function firstRequest() {
  const model = process.env.MODEL ?? fixture('smol-360m');
  const first = (/** @type {string[]} */ flags) => async () => {
    const started = performance.now();
    const server = await serve({ model }, { flags });
    const { error } = await (
      await server.post('/v1/chat/completions', { ...QUESTION, max_tokens: 16 })
    ).json();
    const time = performance.now() - started;
    await server.stop();
    if (error) throw new Error(error.message);
    return time;
  };
  const waits = await interleave(5, { ours: first([]), peer: first(['--skip-check']) });
  const started = performance.now();
  plimsoll(scratchFolder(), ['check', '--model', model]);
  return [
    {
      name: 'From the start to a first short answer, against --skip-check',
      unit: 'ms',
      ...waits,
      atMost: 1.5,
    },
    { name: 'The whole check, with its load', unit: 's', ours: [(performance.now() - started) / 1000] },
  ];
}
