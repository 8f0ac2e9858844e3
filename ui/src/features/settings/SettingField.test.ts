import { beforeEach, expect, test } from 'vitest';

import { app } from '../../bridge/app.svelte';
import { field, state } from '../../testing/events';
import { find, settle, show, standInRust, type } from '../../testing/page';
import SettingField from './SettingField.svelte';

beforeEach(() => app.receive({ type: 'state', data: state() }));

test('a refused value stays with its reason until the setting changes', async () => {
  const asked = standInRust();
  show(SettingField, { field: field('temp', {}, 0.8) });
  const box = find('input');
  type(box, '0,7');
  box.dispatchEvent(new Event('change', { bubbles: true }));
  await settle();
  expect(asked[0]?.command.args).toEqual({ key: 'temp', value: '0,7' });
  asked[0]?.refuse('temp must be a number.');
  await settle();
  app.receive({ type: 'state', data: state({ preset_modified: true }) });
  await settle();
  expect([box.value, find('[role=alert]').textContent.trim()]).toEqual(['0,7', 'temp must be a number.']);

  app.receive({ type: 'state', data: state({ settings: { temp: 0.2 } }) });
  await settle();
  expect([box.value, document.querySelector('[role=alert]')]).toEqual(['0.2', null]);
});

test('options that cannot work are disabled, with the reason', () => {
  const unavailable = [{ key: 'cache', options: ['q4_0'], reason: 'It needs flash attention.' }];
  app.receive({ type: 'state', data: state({ unavailable }) });
  show(SettingField, { field: field('cache', { kind: { type: 'choice' }, words: ['f16', 'q4_0'] }, 'f16') });
  expect([find('select').value, find('select').disabled]).toEqual(['f16', false]);
  expect(find('option:disabled').value).toBe('q4_0');
  expect(find('[data-testid=field-unavailable]').textContent).toContain('It needs flash attention.');
});

test("a model's own system prompt can be emptied, which is not the same as resetting it", async () => {
  const { model } = state();
  const sampling = { 'system-prompt': 'Be a pilot.' };
  app.receive({ type: 'state', data: state({ model: model && { ...model, sampling } }) });
  const asked = standInRust();
  show(SettingField, { field: field('system-prompt', { kind: { type: 'text' } }, '') });
  expect(find('textarea').value).toBe('Be a pilot.');
  type(find('textarea'), '');
  await settle();
  expect(asked[0]?.command.args).toEqual({ key: 'system-prompt', value: '' });
});
