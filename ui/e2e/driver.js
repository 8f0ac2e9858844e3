// Drives the real window: the release build, under Xvfb, through WebKitWebDriver.

import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { scratchFolder } from '../../scripts/lib/programs.js';
import { built } from '../../scripts/lib/shell.js';
import { HAS_MISSED, TAKE_AIM } from './aim.js';
import { descendants, endAll, freePort, until } from './processes.js';

export const ENTER = '\uE007';
const SELECT_ALL = '\uE009a\uE000';

/** @param {Record<string, string>} element */
const routeOf = (element) => `/element/${Object.values(element)[0]}`;

/**
 * The page may replace a match before the driver has made a handle for it.
 * @param {Error} error
 */
function unlessStale(error) {
  if (!error.message.includes('stale element')) throw error;
}

/** A private X server, and the environment that uses it. */
export async function startDisplay(size = '1280x820') {
  const server = spawn('Xvfb', ['-displayfd', '1', '-nolisten', 'tcp', '-screen', '0', `${size}x24`], {
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const [number] = await once(server.stdout, 'data');
  const env = { ...process.env, DISPLAY: `:${String(number).trim()}`, GDK_BACKEND: 'x11', NO_AT_BRIDGE: '1' };
  return { env, stop: () => server.kill() };
}

export class Window {
  #url = '';
  #driverPid = 0;
  #stopDisplay = () => false;
  /** @type {NodeJS.ProcessEnv} */
  env = {};
  /** What the program and its driver have printed. */
  printed = () => '';

  /** How long the program took from its start until its page had `usableOnce`. */
  startMs = NaN;

  /** @param {{ home: string, args?: string[], env?: NodeJS.ProcessEnv, size?: string, binary?: string, usableOnce?: string, whileStarting?: (window: Window) => unknown }} options */
  static async open({
    home,
    args = [],
    env = {},
    size,
    binary = built('plimsoll-desktop'),
    usableOnce = 'nav',
    whileStarting,
  }) {
    const window = new Window();
    const display = await startDisplay(size);
    const port = await freePort();
    window.#stopDisplay = display.stop;
    window.#url = `http://127.0.0.1:${port}`;
    // On the developer's own bus, a test's secrets would go to the developer's keyring.
    const noBus = { DBUS_SESSION_BUS_ADDRESS: `unix:path=${path.join(scratchFolder(), 'no-bus')}` };
    window.env = { ...display.env, ...noBus, TAURI_WEBVIEW_AUTOMATION: 'true', PLIMSOLL_HOME: home, ...env };
    const logFile = path.join(scratchFolder(), 'window.log');
    window.printed = () => readFileSync(logFile, 'utf8');
    const log = openSync(logFile, 'w');
    window.#driverPid =
      spawn('WebKitWebDriver', [`--port=${port}`], { env: window.env, stdio: ['ignore', log, log] }).pid ??
      NaN;
    closeSync(log);
    try {
      await until('the driver', () => window.#send('GET', '/status').catch(() => false));
      const [browserOptions, started] = [{ binary, args }, performance.now()];
      const capabilities = { alwaysMatch: { 'webkitgtk:browserOptions': browserOptions } };
      const [{ sessionId }] = await Promise.all([
        window.#send('POST', '/session', { capabilities }),
        whileStarting?.(window),
      ]);
      window.#url += `/session/${sessionId}`;
      await until(usableOnce, async () => (await window.texts(usableOnce)).length > 0, { every: 10 });
      window.startMs = performance.now() - started;
    } catch (cause) {
      // The driver says nothing of a program that ends or shows a dialog before it has a page.
      const running = window.processes().map(({ name }) => name);
      const printed = window.printed();
      await window.close();
      throw new Error(`The window did not open. Running: [${running}]. It printed:\n${printed}`, { cause });
    }
    return window;
  }

  /**
   * @param {string} method
   * @param {string} route
   * @param {object} [body]
   */
  async #send(method, route, body) {
    const response = await fetch(this.#url + route, { method, body: body && JSON.stringify(body) });
    const { value } = JSON.parse(await response.text());
    if (!response.ok) throw new Error(`${method} ${route}: ${value.error} ${value.message}`);
    return value;
  }

  /**
   * Runs the body of a function in the page.
   * @param {string} script
   * @param {...unknown} args
   */
  run(script, ...args) {
    return this.#send('POST', '/execute/sync', { script, args });
  }

  /**
   * The text of every match.
   * @param {string} selector
   * @returns {Promise<string[]>}
   */
  texts(selector) {
    return this.run(
      'return [...document.querySelectorAll(arguments[0])].map((e) => e.matches("input, textarea") ? e.value : e.textContent.trim())',
      selector,
    );
  }

  /**
   * An attribute of the first match.
   * @param {string} selector
   * @param {string} name
   * @returns {Promise<string | null>}
   */
  attribute(selector, name) {
    return this.run(
      'return document.querySelector(arguments[0])?.getAttribute(arguments[1])',
      selector,
      name,
    );
  }

  /**
   * Waits for an enabled match whose text or label holds `text`, and gives the driver's handle for it.
   * @param {string} selector
   * @param {string} text
   * @returns {Promise<Record<string, string>>}
   */
  async #find(selector, text) {
    const find = `return [...document.querySelectorAll(arguments[0])].find((e) =>
      !e.disabled && (e.textContent + (e.getAttribute('aria-label') ?? '')).includes(arguments[1]))`;
    try {
      return await until(`${selector} ${text}`, () => this.run(find, selector, text).catch(unlessStale));
    } catch (cause) {
      const shown = await this.run('return document.body.innerText.slice(0, 2000)').catch(() => 'unknown');
      throw new Error(`${/** @type {Error} */ (cause).message}\nThe window shows: ${JSON.stringify(shown)}`, {
        cause,
      });
    }
  }

  /**
   * The same, and gives its route.
   * @param {string} selector
   */
  async waitFor(selector, text = '') {
    return routeOf(await this.#find(selector, text));
  }

  /** @param {string} selector */
  async click(selector, text = '') {
    const clickOnce = async () => {
      const element = await this.#find(selector, text);
      await this.run(TAKE_AIM, element);
      await this.#send('POST', `${routeOf(element)}/click`, {});
      // The click may have ended the program.
      const hasMissed = await this.run(HAS_MISSED).catch(() => false);
      if (hasMissed) console.log(`${selector} ${text} moved from under the pointer.`);
      return !hasMissed;
    };
    await until(`a click to reach ${selector} ${text}`, clickOnce);
  }

  /**
   * Types over what the field holds.
   * @param {string} selector
   * @param {string} keys
   */
  async type(selector, keys) {
    const field = await this.waitFor(selector);
    for (const text of [SELECT_ALL, keys]) await this.#send('POST', `${field}/value`, { text });
  }

  /** @param {string} file */
  async screenshot(file) {
    // The driver waits for the next frame, and an idle page draws none.
    await this.run('setTimeout(() => document.body.animate({ opacity: [1, 0.999] }, 200), 50)');
    writeFileSync(file, Buffer.from(await this.#send('GET', '/screenshot'), 'base64'));
  }

  /**
   * For what is outside the page, and for real key presses.
   * @param {string[]} args
   */
  xdotool(...args) {
    return execFileSync('xdotool', args, { env: this.env, encoding: 'utf8', timeout: 60_000 }).trim();
  }

  /**
   * Waits until the screen has a window with such a title, and gives its id.
   * @param {string} title
   */
  findOnScreen(title = '^Plimsoll$') {
    return until(title, () => this.onScreen(title));
  }

  /** @param {string} title */
  onScreen(title = '^Plimsoll$') {
    const { stdout } = spawnSync('xdotool', ['search', '--onlyvisible', '--name', title], {
      env: this.env,
      encoding: 'utf8',
    });
    return stdout.split('\n')[0];
  }

  /** The app, its webview's processes and its engine. */
  processes() {
    return descendants(this.#driverPid);
  }

  /** @param {'plimsoll-engine' | 'plimsoll-desktop'} program */
  pidOf(program) {
    // The kernel keeps 15 characters of a name.
    const found = this.processes().find(({ name }) => name === program.slice(0, 15));
    if (!found) throw new Error(`${program} is not running`);
    return found.pid;
  }

  /**
   * The engines that hold a model, known by its mapped file. That needs the setting load-mode=mmap.
   * @param {string} model
   */
  enginesOf(model) {
    const holdsIt = (/** @type {number} */ pid) => {
      try {
        return readFileSync(`/proc/${pid}/maps`, 'utf8').includes(realpathSync(model));
      } catch {
        return false;
      }
    };
    return this.processes().flatMap(({ pid, name }) =>
      name === 'plimsoll-engine' && holdsIt(pid) ? pid : [],
    );
  }

  /** @param {string} model */
  engineOf(model) {
    const [pid] = this.enginesOf(model);
    if (pid === undefined) throw new Error(`No engine holds ${model}`);
    return pid;
  }

  async close() {
    await endAll([...this.processes().map(({ pid }) => pid), this.#driverPid]);
    this.#stopDisplay();
    this.#driverPid = NaN;
  }
}
