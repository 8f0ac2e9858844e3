// The driver works out where an element is, and clicks there a moment later. Figures in the window change all the
// time and move what is beside them, so the click can land on something else. These scripts run in the page. They keep
// such a click from having any effect, and tell the test, which then aims again.

/** Watches the next click, which is meant for `arguments[0]`. */
export const TAKE_AIM = `
  const element = arguments[0];
  const aim = (window.aim = { hasMissed: false, watching: new AbortController() });
  // The driver chooses an option without the pointer.
  if (element.matches('option')) return;
  function watch(event) {
    if (!event.isTrusted) return;
    const decides = event.type === 'pointerdown' || (event.type === 'click' && element.isConnected);
    if (decides && !element.contains(event.target)) aim.hasMissed = true;
    if (event.type === 'click') aim.watching.abort();
    if (!aim.hasMissed) return;
    event.stopImmediatePropagation();
    if (event.type !== 'pointerdown') event.preventDefault();
  }
  for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click'])
    addEventListener(type, watch, { capture: true, signal: aim.watching.signal });`;

export const HAS_MISSED = 'window.aim?.watching.abort(); return window.aim?.hasMissed';
