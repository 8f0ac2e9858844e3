// Between the `device` setting's text and a list of cards to tick.

import type { Device } from '../../bridge/types';

/** One entry a card, with each backend's view of it. */
export function cards(devices: Device[]): [Device, ...Device[]][] {
  const byCard = new Map<string, [Device, ...Device[]]>();
  for (const device of devices.filter(({ kind }) => kind !== 'cpu')) {
    const id = device.pci_address ?? device.name;
    byCard.set(id, [...(byCard.get(id) ?? []), device] as [Device, ...Device[]]);
  }
  return [...byCard.values()];
}

const backendOf = (name: string) => name.replace(/\d+$/, '').toLowerCase();

/** As in Rust, an address wins over a number. Whatever is not here today is left out. */
export function chosenDevices(text: string, devices: Device[]): Device[] {
  return text.split(',').flatMap((item) => {
    const [name = '', address] = item.trim().split('@');
    if (!address) return devices.find((device) => device.name.toLowerCase() === name.toLowerCase()) ?? [];
    const views = devices.filter((device) => device.pci_address === address);
    return views.find((view) => backendOf(view.name) === backendOf(name)) ?? views[0] ?? [];
  });
}

/** The text with `card` driven by `view`, or with no view left out. */
export function withCard(chosen: Device[], card: Device[], view?: Device): string {
  const swapped = chosen.flatMap((device) => (card.includes(device) ? (view ?? []) : device));
  const all = view && !swapped.includes(view) ? [...swapped, view] : swapped;
  return all.map(({ name }) => name).join(',') || 'none';
}
