import { expect, test } from 'vitest';

import { settle, standInRust } from '../testing/page';
import { asFailure, call } from '.';

const set = (key: string, value: number) => ({ name: 'set_setting', args: { key, value } });

test('a drag sends its first and latest values, and a message waits for them', async () => {
  const asked = standInRust();
  void call('set_setting', { key: 'temp', value: 1 });
  await settle();
  for (const value of [2, 3, 4]) void call('set_setting', { key: 'temp', value });
  void call('set_setting', { key: 'top-k', value: 5 });
  void call('send', { text: 'Hi' });
  for (const count of [1, 2, 3, 4]) {
    await settle();
    expect(asked).toHaveLength(count);
    asked.at(-1)?.answer();
  }
  expect(asked.map(({ command }) => command)).toEqual([
    set('temp', 1),
    set('temp', 4),
    set('top-k', 5),
    { name: 'send', args: { text: 'Hi' } },
  ]);
});

test('a refused change holds nothing up, and Stop never waits', async () => {
  const asked = standInRust();
  const refused = call('set_setting', { key: 'temp', value: 99 }).catch(asFailure);
  void call('load', {});
  void call('stop', {});
  await settle();
  expect(asked.map(({ command }) => command.name).sort()).toEqual(['set_setting', 'stop']);
  asked.find(({ command }) => command.name === 'set_setting')?.refuse('Too high.');
  expect((await refused)?.message).toBe('Too high.');
  await settle();
  expect(asked.at(-1)?.command.name).toBe('load');
});

test('errors of Tauri and of the browser become failures', () => {
  expect(asFailure('not allowed')).toMatchObject({ code: 'unknown', message: 'not allowed' });
  expect(asFailure(new Error('denied')).message).toBe('denied');
});
