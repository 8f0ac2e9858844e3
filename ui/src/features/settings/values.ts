// Between a setting's value and what its control shows. Rust alone decides what is valid.

import type { Slider, Spec, Value } from '../../bridge/types';

/** The props of every control. */
export interface Control {
  spec: Spec;
  value: Value;
  /** For the control's main element: its id, description and validity. */
  attributes: { id: string; disabled: boolean; 'aria-describedby': string; 'aria-invalid': boolean };
  /** Shows a value that is still being typed. */
  edit: (value: Value) => void;
  /** Null goes back to the default. */
  commit: (value: Value | null) => void;
}

/** The props of a slider whose range depends on the model. */
export interface SliderProps {
  label: string;
  range: Slider;
  value: Value;
  disabled: boolean;
  onslide: (value: number) => void;
}

export function describe(value: Value): string {
  if (typeof value === 'boolean') return value ? 'on' : 'off';
  const text = Array.isArray(value) ? value.map(escapeItem).join(' ') : String(value);
  return text === '' ? 'none' : text;
}

/** An emptied box goes back to the default. */
export function typedValue(text: string): string | null {
  return text.trim() === '' ? null : text.trim();
}

/** Windows' "Copy as path" adds quotes. */
export function typedPath(text: string): string | null {
  return typedValue(text.trim().replace(/^"(.*)"$/, '$1'));
}

const ESCAPES = [
  ['\\', '\\\\'],
  ['\n', '\\n'],
  ['\r', '\\r'],
  ['\t', '\\t'],
] as const;

/** A list's items are typed on one line, so a line break in one is written `\n`. */
export function escapeItem(item: string): string {
  return ESCAPES.reduce((text, [character, escape]) => text.replaceAll(character, escape), item);
}

export function unescapeItem(text: string): string {
  return text.replace(/\\./g, (typed) => ESCAPES.find(([, escape]) => escape === typed)?.[0] ?? typed);
}

/** Doublings from `least` with a stop halfway between each, ending on `most`. */
export function contextStops(least: number, most: number): number[] {
  const stops = [];
  for (let size = least; size < most; size *= 2) stops.push(size, size * 1.5);
  return [...stops.filter((size) => size < most), most];
}

export function nearestStop(stops: number[], value: number): number {
  const distances = stops.map((stop) => Math.abs(stop - value));
  return distances.indexOf(Math.min(...distances));
}
