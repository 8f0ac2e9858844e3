// Helpers for text boxes and shortcuts.

export function focusAndSelect(input: HTMLInputElement): void {
  input.focus();
  input.select();
}

/** WebKit ends a composition before the key that ended it, so only the legacy key code tells. */
export function isComposing(event: KeyboardEvent): boolean {
  // eslint-disable-next-line @typescript-eslint/no-deprecated
  return event.isComposing || event.keyCode === 229;
}

/** Such as `Ctrl+K`. Shift is left out, as some layouts need it for a digit or a sign. */
export function keysOf({ key, code, ctrlKey, altKey, metaKey }: KeyboardEvent): string | undefined {
  // AltGr comes as Ctrl and Alt on Windows, and types a character.
  if (altKey || metaKey) return undefined;
  // Where the key gives no Latin letter, or no digit without Shift, its place counts.
  const place = /^(?:Key|Digit)(.)$/.exec(code)?.[1];
  const name = /^[a-z+=,/-]$/i.test(key) ? key.toUpperCase() : (place ?? key);
  return ctrlKey ? `Ctrl+${name}` : name;
}
