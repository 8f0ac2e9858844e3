import { expect, test } from 'vitest';

import {
  contextStops,
  describe,
  escapeItem,
  nearestStop,
  typedPath,
  typedValue,
  unescapeItem,
} from './values';

test("a list's items survive being typed on one line", () => {
  for (const item of ['\n', '\\n', 'a\\\tb', ' ', 'C:\\dir\\', '\r\n']) {
    expect(escapeItem(item)).not.toMatch(/[\n\r\t]/);
    expect(unescapeItem(escapeItem(item))).toBe(item);
  }
  expect(unescapeItem('\\d')).toBe('\\d');
});

test('an empty box means the default, and a quoted path loses its quotes', () => {
  expect([' ', ' 0 '].map(typedValue)).toEqual([null, '0']);
  expect(typedPath(' "C:\\My models\\a.gguf" ')).toBe('C:\\My models\\a.gguf');
});

test('defaults are described in words', () => {
  expect([false, '', [], ['\n', ':'], 0].map(describe)).toEqual(['off', 'none', 'none', '\\n :', '0']);
});

test("the context's stops end on the trained context", () => {
  const stops = contextStops(512, 5000);
  expect(stops).toEqual([512, 768, 1024, 1536, 2048, 3072, 4096, 5000]);
  expect([1, 2000, 99_999].map((tokens) => nearestStop(stops, tokens))).toEqual([0, 4, 7]);
  expect(contextStops(512, 256)).toEqual([256]);
});
