import { expect, test } from 'vitest';

import { bytes, bytesOf, counted, fileName, grouped, speed } from './format';

const [MIB, GIB] = [2 ** 20, 2 ** 30];

test('sizes take the largest whole unit', () => {
  const sizes = [0, 2048, MIB - 1, 150 * MIB, GIB - 1, 1.5 * GIB];
  expect(sizes.map(bytes)).toEqual(['0 bytes', '2 KiB', '1 MiB', '150 MiB', '1.0 GiB', '1.5 GiB']);
});

test('a missing reading is unknown, not zero', () => {
  expect(bytesOf(0.5 * GIB, 24 * GIB)).toBe('0.5 / 24.0 GiB');
  expect(bytesOf(null, 24 * GIB)).toBe('unknown / 24.0 GiB');
  expect(bytesOf(null, null)).toBe('unknown');
});

test('counts and speeds', () => {
  expect([999, 1000, 1_310_720].map(grouped)).toEqual(['999', '1,000', '1,310,720']);
  expect([counted(1, 'token'), counted(2048, 'token')]).toEqual(['1 token', '2,048 tokens']);
  expect([0.42, 9.97, 61.4].map(speed)).toEqual(['0.4 tok/s', '10 tok/s', '61 tok/s']);
});

test('file names on both systems', () => {
  expect(['/a/b.gguf', 'C:\\a\\b.gguf', 'b.gguf'].map(fileName)).toEqual(['b.gguf', 'b.gguf', 'b.gguf']);
});
