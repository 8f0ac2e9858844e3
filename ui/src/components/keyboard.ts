// Helpers for text boxes.

export function focusAndSelect(input: HTMLInputElement): void {
  input.focus();
  input.select();
}

/** WebKit ends a composition before the key that ended it, so only the legacy key code tells. */
export function isComposing(event: KeyboardEvent): boolean {
  // eslint-disable-next-line @typescript-eslint/no-deprecated
  return event.isComposing || event.keyCode === 229;
}
