import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fixture } from '../../scripts/lib/programs.js';
import { open } from './harness.js';
import { byId, skipCheck } from './steps.js';

test('the speed shows beside the fit, in the plan with its charts, and in the library', async (t) => {
  const model = fixture('smol-135m');
  const { window } = await open(t, { args: [model] });
  await skipCheck(window);
  await window.waitFor(byId('plan-writes'));
  assert.match((await window.texts(byId('plan-writes')))[0], /Writes [\d.]+ to [\d.]+ tok\/s/);
  await window.click('nav button', 'Plan');
  await window.waitFor(byId('plan-speed'), 'for 8,192 tokens');
  for (const chart of ['writing', 'reading']) await window.waitFor(`[data-chart=${chart}]`, 'At 8k');
  await window.click('nav button', 'Models');
  await window.waitFor(byId('fit'), 'tok/s');
});
