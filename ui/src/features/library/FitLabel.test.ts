import { expect, onTestFinished, test, vi } from 'vitest';

import { app } from '../../bridge/app.svelte';
import type { Plan, Speed } from '../../bridge/types';
import { PLAN, loadedModel } from '../../testing/events';
import { settle, show, texts } from '../../testing/page';
import FitLabel from './FitLabel.svelte';
import { forgetFits } from './fits';

const WITH_SPEED = { ...PLAN, speed: { generation_tokens_per_second: 40 } as Speed };

class AlwaysInSight {
  constructor(readonly notify: (changes: object[]) => void) {}
  observe = () => queueMicrotask(() => this.notify([{ isIntersecting: true }]));
  disconnect = vi.fn();
}

async function workFor(...users: string[]) {
  app.receive({ type: 'models', data: [loadedModel({ users })] });
  await settle();
}

async function showRow(ask: () => Promise<Plan>) {
  forgetFits();
  vi.stubGlobal('IntersectionObserver', AlwaysInSight);
  onTestFinished(() => void vi.unstubAllGlobals());
  show(FitLabel, { key: 'row', ask });
  await settle();
}

test('a row that was planned beside a busy model gets its speed once that model is idle', async () => {
  const ask = vi.fn<() => Promise<Plan>>().mockResolvedValueOnce(PLAN).mockResolvedValue(WITH_SPEED);
  await workFor('editor');
  await showRow(ask);
  expect([ask.mock.calls.length, texts('.facts')[1]]).toEqual([1, 'On the CPU']);
  await workFor();
  expect([ask.mock.calls.length, texts('.facts')[1]]).toEqual([2, 'On the CPU, about 40 tok/s']);
});

test('so does one whose plan arrives after the work has ended', async () => {
  const ask = vi.fn<() => Promise<Plan>>().mockResolvedValue(WITH_SPEED);
  ask.mockImplementationOnce(() => workFor().then(() => PLAN));
  await workFor('editor');
  await showRow(ask);
  await vi.waitFor(() => expect(texts('.facts')[1]).toBe('On the CPU, about 40 tok/s'));
});

test('a model whose speed cannot be predicted is planned only once', async () => {
  const ask = vi.fn<() => Promise<Plan>>().mockResolvedValue(PLAN);
  await workFor();
  await showRow(ask);
  await workFor('editor');
  await workFor();
  expect(ask).toHaveBeenCalledOnce();
});
