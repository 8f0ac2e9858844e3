// What a user does in the window, shared by the tests and the benchmarks.

import { ENTER } from './driver.js';
import { until } from './processes.js';

/** @typedef {import('./driver.js').Window} Window */

/** @param {string} id */
export const byId = (id) => `[data-testid=${id}]`;
export const REPLY = '[data-role=assistant]';

/** @param {Window} window */
export const waitUntilReady = (window) => window.waitFor(`${byId('engine-status')}[data-status=ready]`);

export const CHECK = byId('check');
/** A check reads thousands of tokens, and a search does so for each setting. Asking often would slow them. */
export const CHECK_PATIENCE = { seconds: 900, every: 500 };

/**
 * The verdict on the loaded model.
 * @param {Window} window
 */
export async function waitUntilChecked(window) {
  await waitUntilReady(window);
  return until(
    'a verdict',
    () => window.attribute(`${CHECK}[data-stage=done]`, 'data-verdict'),
    CHECK_PATIENCE,
  );
}

/**
 * Leaves the loaded model idle.
 * @param {Window} window
 */
export async function skipCheck(window) {
  const ended = `${CHECK}:is([data-stage=skipped], [data-stage=done])`;
  await window.waitFor(`${CHECK}[data-stage]`);
  if ((await window.texts(ended)).length > 0) return;
  await window.click(CHECK);
  // Found and clicked in one go, as the check may end by itself at any moment.
  await window.run('document.querySelector(arguments[0])?.click()', byId('skip-check'));
  await window.waitFor(ended);
  await window.click(CHECK);
}

/**
 * @param {Window} window
 * @param {string[]} words
 */
async function chooseSpeculation(window, words) {
  const field = '[data-key=spec-type]';
  const mode = words.includes('auto') ? 'auto' : words.includes('none') ? 'off' : 'manual';
  await window.click(`${field} button`, `Speculation: ${mode}`);
  const kinds = words.filter((word) => word.includes('-'));
  if (mode === 'auto' && kinds.length > 0) await window.click(`${field} [aria-expanded=false]`);
  for (const kind of kinds) {
    const input = `${field} [value=${kind}]`;
    await window.waitFor(input);
    if ((await window.texts(`${input}:checked`)).length === 0) await window.click(input);
  }
  // Manual starts with this one.
  if (mode === 'manual' && !kinds.includes('ngram-simple'))
    await window.click(`${field} [value=ngram-simple]`);
}

/**
 * Finds a setting through the search box, and sets it.
 * @param {Window} window
 * @param {string} key
 * @param {string | number | boolean} value
 */
export async function chooseSetting(window, key, value) {
  const field = `[data-key="${key}"]`;
  const search = '[aria-label="Search settings"]';
  // The panel itself appears a moment after its button is pressed.
  const closed = 'header [aria-label=Settings][aria-pressed=false]';
  if ((await window.texts(closed)).length > 0) await window.click(closed);
  await window.type(search, `--${key}`);
  await window.waitFor(field);
  if (typeof value === 'boolean') await window.click(`${field} [type=checkbox]`);
  else if (key === 'spec-type') await chooseSpeculation(window, String(value).split(','));
  else if ((await window.texts(`${field} select`)).length > 0)
    await window.click(`${field} option[value="${value}"]`);
  else await window.type(`${field} .input`, `${value}${ENTER}`);
  await window.waitFor(`${field} button`, 'Reset');
  await window.type(search, '\uE003');
}

/**
 * Applies the form, and waits for the new engine.
 * @param {Window} window
 */
export async function apply(window) {
  await window.click(byId('apply'));
  await until('the load to start', async () => (await window.texts(byId('apply'))).length === 0);
  await waitUntilReady(window);
}

/**
 * @param {Window} window
 * @param {string} text
 */
export async function sendMessage(window, text) {
  const replies = (await window.texts(REPLY)).length;
  await (text.length > 1000 ? paste(window, byId('composer'), text) : window.type(byId('composer'), text));
  await window.click(byId('send'));
  await until('a reply to start', async () => (await window.texts(REPLY)).length > replies);
}

/** @param {Window} window */
export const lastReply = async (window) =>
  (await window.texts(`${REPLY}:last-of-type ${byId('message-text')}`))[0] ?? '';

/**
 * The text of the whole reply.
 * @param {Window} window
 * @param {string} text
 */
export async function ask(window, text) {
  await sendMessage(window, text);
  await window.waitFor(`${REPLY}:last-of-type[aria-busy=false]`);
  return lastReply(window);
}

/** @param {Window} window */
export async function lastReplyStats(window) {
  const stats = `${REPLY}:last-of-type ${byId('reply-stats')}`;
  await window.waitFor(stats);
  const read = async (/** @type {string} */ name) => Number(await window.attribute(stats, `data-${name}`));
  return {
    prompt_tokens: await read('prompt-tokens'),
    reused_tokens: await read('reused-tokens'),
    generated_tokens: await read('generated-tokens'),
    drafted_tokens: await read('drafted-tokens'),
    accepted_tokens: await read('accepted-tokens'),
    generation_seconds: await read('generation-seconds'),
  };
}

/**
 * A figure of the first load bar that has it.
 * @param {Window} window
 * @param {string} id
 */
export const bytesOf = async (window, id) => Number(await window.attribute(byId(id), 'data-bytes'));

/**
 * With the settings panel open.
 * @param {Window} window
 * @param {string} name
 */
export async function savePreset(window, name) {
  await window.click(byId('save-preset'));
  await window.type('[aria-label="Preset name"]', `${name}${ENTER}`);
  await window.waitFor(byId('preset-name'), name);
}

/**
 * For what a user does in one of the system's dialogs, which the driver cannot reach.
 * @param {Window} window
 * @param {string} name
 * @param {object} args
 */
export const command = (window, name, args) =>
  window.run(
    `return window.__TAURI_INTERNALS__.invoke('call', { command: arguments[0] }).catch(({ message }) => Promise.reject(new Error(message)))`,
    { name, args },
  );

/**
 * The system's file dialog is outside the page, so it gets real key presses.
 * @param {Window} window
 * @param {string} file
 * @param {string} [title] How the dialog's title starts.
 */
export async function answerFileDialog(window, file, title = 'Open a') {
  const dialog = await window.findOnScreen(title);
  /** @type {(key: string) => void} */
  const typePath = (key) =>
    void window.xdotool('windowfocus', '--sync', dialog, 'key', key, 'type', '--delay', '20', file);
  typePath('ctrl+l');
  let tries = 0;
  await until(
    'the dialog to close',
    async () => {
      if (!window.onScreen(title)) return (await window.texts(byId('welcome'))).length === 0;
      // GTK can lose keys while it opens or completes a name, so a path that it does not take is typed over.
      if (++tries % 5 === 0) typePath('ctrl+a');
      else window.xdotool('key', 'Return');
      return false;
    },
    { every: 1000 },
  );
}

/**
 * Pastes a command where the first view asks for one.
 * @param {Window} window
 * @param {string} text
 */
export async function pasteCommand(window, text) {
  await window.click(byId('welcome-import'));
  await window.type('dialog textarea', text);
  await window.waitFor(`${byId('import-plan')} h3`);
}

/**
 * A long text, which the driver would type key by key.
 * @param {Window} window
 * @param {string} selector
 * @param {string} text
 */
export async function paste(window, selector, text) {
  await window.click(selector);
  await window.run('document.execCommand("insertText", false, arguments[0])', text);
}

/** @param {Window} window */
export const dialogToClose = (window) =>
  until('no dialog', async () => (await window.texts('dialog')).length === 0);

/** @param {Window} window */
export async function confirmDialog(window) {
  await window.click(byId('confirm'));
  await dialogToClose(window);
}
