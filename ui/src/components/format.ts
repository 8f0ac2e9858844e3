// Numbers and names as people read them. What is not known reads "unknown", never 0.

const KIB = 1024;
const MIB = KIB * KIB;
const GIB = KIB * MIB;

export function bytes(count: number | null): string {
  if (count === null) return 'unknown';
  if (count >= GIB - MIB / 2) return `${(count / GIB).toFixed(1)} GiB`;
  if (count >= MIB - KIB / 2) return `${Math.round(count / MIB)} MiB`;
  return count >= KIB ? `${Math.round(count / KIB)} KiB` : `${count} bytes`;
}

/** For a reading that never holds still: in whole MiB it would repaint every second. */
export function roughBytes(count: number | null): string {
  return count !== null && count >= GIB / 10 ? `${(count / GIB).toFixed(1)} GiB` : bytes(count);
}

/** Both figures take the total's unit, so the text keeps its width as use changes. */
export function bytesOf(used: number | null, total: number | null): string {
  if (used === null && total === null) return 'unknown';
  if (used === null || total === null || total < GIB) return `${bytes(used)} / ${bytes(total)}`;
  return `${(used / GIB).toFixed(1)} / ${bytes(total)}`;
}

/** Not `toLocaleString`, which would load the locale data into the page for this alone. */
export function grouped(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function counted(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function listed(names: string[]): string {
  return [names.slice(0, -1).join(', '), ...names.slice(-1)].filter(Boolean).join(' and ');
}

export function speed(tokensPerSecond: number): string {
  return `${tokensPerSecond.toFixed(tokensPerSecond < 9.95 ? 1 : 0)} tok/s`;
}

export function speedRange([low, high]: [number, number]): string {
  return `${speed(low).replace(' tok/s', '')} to ${speed(high)}`;
}

/** For an estimate, so it is rounded up. */
export function duration(seconds: number): string {
  return seconds <= 90 ? `${Math.ceil(seconds)} s` : `${Math.ceil(seconds / 60)} min`;
}

export function percent(fraction: number): string {
  return `${Math.round(fraction * 100)}%`;
}

export function fileName(path: string): string {
  return path.slice(Math.max(path.lastIndexOf('/'), path.lastIndexOf('\\')) + 1);
}
