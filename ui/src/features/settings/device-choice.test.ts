import { expect, test } from 'vitest';

import type { Device } from '../../bridge/types';
import { cards, chosenDevices, withCard } from './device-choice';

const device = (name: string, pci_address: string | null, kind = 'discrete') =>
  ({ name, pci_address, kind }) as Device;
const [CUDA, VULKAN, TWIN, SERVER] = [
  device('CUDA0', 'a'),
  device('Vulkan1', 'a'),
  device('Vulkan0', 'b'),
  device('RPC0', null),
];
const ALL = [device('CPU', null, 'cpu'), CUDA, TWIN, VULKAN, SERVER];

test('a card seen through two backends is one card', () => {
  expect(cards(ALL)).toEqual([[CUDA, VULKAN], [TWIN], [SERVER]]);
});

test('a pinned card is found under its new number', () => {
  expect(chosenDevices('Vulkan0@a, rpc0, CUDA9', ALL)).toEqual([VULKAN, SERVER]);
});

test('changing a backend keeps the order, and no card is the CPU', () => {
  expect(withCard([CUDA, TWIN], [CUDA, VULKAN], VULKAN)).toBe('Vulkan1,Vulkan0');
  expect(withCard([CUDA], [SERVER], SERVER)).toBe('CUDA0,RPC0');
  expect(withCard([CUDA], [CUDA, VULKAN])).toBe('none');
});
