import { flushSync } from 'svelte';
import { beforeEach, expect, test } from 'vitest';

import { app } from '../../bridge/app.svelte';
import type { State } from '../../bridge/types';
import { check, failure, loadedModel, state } from '../../testing/events';
import { find, settle, show, standInRust, texts } from '../../testing/page';
import EngineStatus from './EngineStatus.svelte';

const CHECK = '[data-testid=check]';
const DEAD = { status: 'failed', failure: failure() } as const;

function become(changes: Partial<State>) {
  app.receive({ type: 'state', data: state(changes) });
  flushSync();
}

async function click(id: string) {
  find(`[data-testid=${id}]`).click();
  await settle();
}

beforeEach(() => become({}));

test.each<[string, Partial<State>, boolean]>([
  ['Not checked', {}, true],
  ['Not checked', { check: check({ stage: 'skipped' }) }, true],
  ['Checking', { check: check({ stage: 'waiting' }) }, true],
  ['Partly checked', { check: check({ stage: 'deferred' }) }, true],
  ['Verified', { check: check({}, [], 'verified') }, true],
  ['No fault found', { check: check({}, [], 'inconclusive') }, true],
  ['Searching', { engine: { status: 'off' }, check: check({ stage: 'searching' }, [], 'failed') }, true],
  ['Failed', { engine: DEAD, check: check({}, ['failed'], 'failed') }, true],
  ['Failed', { engine: DEAD, check: check({}, [], 'verified') }, false],
  ['Not loaded', { engine: { status: 'off' }, check: check({}, [], 'verified') }, false],
  ['Planning', { preparing: true, check: check({}, [], 'verified') }, false],
])('the header says %s (case %#)', (word, changes, hasSteps) => {
  become(changes);
  show(EngineStatus, {});
  expect(texts('[role=status]')).toEqual([word]);
  expect(texts(CHECK).length > 0).toBe(hasSteps);
});

test('a load that waits for room says so', () => {
  become({ preparing: true });
  app.receive({ type: 'models', data: [loadedModel({ state: { status: 'waiting' } })] });
  show(EngineStatus, {});
  expect(texts('[role=status]')).toEqual(['Waiting for room']);
  app.receive({ type: 'models', data: [] });
});

test('a running check marks its step and can be skipped, and the focus outlives it', async () => {
  const asked = standInRust();
  become({ check: check({ fraction: 0.4 }, ['passed', 'passed']) });
  show(EngineStatus, {});
  expect(find('[role=progressbar]').getAttribute('aria-valuenow')).toBe('40');
  await click('check');
  expect(texts('.outcome')).toEqual(['Passed', 'Passed', 'In progress', 'Not run', 'Not run']);
  window.dispatchEvent(new KeyboardEvent('keydown', { key: 'ArrowDown' }));
  await click('skip-check');

  become({ check: check({ is_remembered: true }, ['passed'], 'verified') });
  expect(texts(`${CHECK}[data-stage=done][data-verdict=verified]`)).toEqual(['Verified']);
  expect(document.activeElement).toBe(find('[data-testid=start-check]'));
  expect(texts('[data-testid=check-remembered], [role=progressbar]')).toEqual([
    expect.stringMatching(/^Remembered/),
  ]);
  await click('start-check');
  await click('full-check');
  expect(asked.map(({ command }) => command)).toEqual([
    { name: 'skip_check', args: {} },
    { name: 'start_check', args: { full: false } },
    { name: 'start_check', args: { full: true } },
  ]);
});

test('a search names what it tries, and Cancel ends it', async () => {
  const asked = standInRust();
  const search = check(
    { stage: 'searching', trying: 'Smaller batches', fraction: 0.5 },
    ['failed'],
    'failed',
  );
  become({ engine: { status: 'off' }, check: search });
  show(EngineStatus, {});
  await click('check');
  expect(texts('[data-testid=check-activity]')).toEqual(['Trying: Smaller batches · 50%']);
  expect(find('[data-testid=full-check]').disabled).toBe(true);
  await click('engine-action');
  expect(asked.map(({ command }) => command.name)).toEqual(['skip_check']);
});

test('the fixes of a failed check can still be reached once its card is dismissed', async () => {
  const error = failure({ fixes: [{ label: 'Use f16', set: { 'cache-type-k': 'f16' }, cost: null }] });
  const failed = check({}, ['failed'], 'failed');
  failed.report.error = error;
  become({ check: failed, problem: error });
  show(EngineStatus, {});
  await click('check');
  expect(texts('[data-testid=fix]')).toEqual([]);
  become({ check: failed });
  expect(texts('[data-testid=fix]')).toEqual(['Use f16']);
});
