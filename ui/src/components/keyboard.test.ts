import { expect, test } from 'vitest';

import { keysOf } from './keyboard';

test.each([
  ['Dvorak', { key: 'k', code: 'KeyV' }, 'Ctrl+K'],
  ['a comma on Dvorak', { key: ',', code: 'KeyW' }, 'Ctrl+,'],
  ['Russian', { key: 'л', code: 'KeyK' }, 'Ctrl+K'],
  ['a digit on AZERTY', { key: '&', code: 'Digit1' }, 'Ctrl+1'],
  ['the number pad', { key: '0', code: 'Numpad0' }, 'Ctrl+0'],
  ['AltGr', { key: 'ń', code: 'KeyN', altKey: true }, undefined],
])('a shortcut with %s', (_, init, expected) => {
  expect(keysOf(new KeyboardEvent('keydown', { ctrlKey: true, ...init }))).toBe(expected);
});
