// The window with no mouse: every key here is a real key press.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture } from '../../scripts/lib/programs.js';
import { open } from './harness.js';
import { until } from './processes.js';
import {
  REPLY,
  answerFileDialog,
  byId,
  command,
  dialogToClose,
  lastReply,
  skipCheck,
  waitUntilReady,
} from './steps.js';

async function keyboardOf(window) {
  window.xdotool('windowfocus', '--sync', await window.findOnScreen());
  const hasFocus = (selector) => window.run('return document.activeElement.matches(arguments[0])', selector);
  const press = (key) => window.xdotool('key', key);
  return {
    press,
    async typeIn(selector, text) {
      await until(`the focus in ${selector}`, () => hasFocus(selector));
      window.xdotool('key', 'ctrl+a', 'type', '--', text);
      await until('the text', async () => (await window.texts(':focus'))[0] === text);
    },
    async tabTo(selector, key = 'Tab') {
      await window.waitFor(selector);
      for (let presses = 0; !(await hasFocus(selector)); presses++) {
        assert.ok(presses < 40, `Tab does not reach ${selector}`);
        await window.run('window.isKeyUp = false; onkeyup = ({ code }) => void (isKeyUp ||= code === "Tab")');
        press(key);
        await until('the key', () => window.run('return isKeyUp'), { every: 10 });
      }
      assert.notEqual(
        await window.run('return getComputedStyle(document.activeElement).outlineStyle'),
        'none',
      );
    },
  };
}

test('open a model, change settings, chat, save a preset and find the chat again', async (t) => {
  const { window, home } = await open(t);
  const { press, typeIn, tabTo } = await keyboardOf(window);
  await tabTo(byId('open-model'));
  press('Return');
  await answerFileDialog(window, fixture('smol-135m'));
  await waitUntilReady(window);
  await keyboardOf(window);

  async function set(key, value) {
    const box = `[data-key=${key}] .input`;
    await typeIn('[aria-label="Search settings"]', `--${key}`);
    await tabTo(box);
    await typeIn(box, value);
  }
  press('ctrl+comma');
  await set('temp', '0');
  await tabTo('[aria-label="Search settings"]', 'shift+Tab');
  await set('ctx-size', '512');
  press('ctrl+r');
  await window.waitFor(byId('context-use'), '/ 512');

  press('ctrl+l');
  await typeIn('#composer', 'What is the capital of France?');
  press('Return');
  await window.waitFor(`${REPLY}[aria-busy=false]`);
  assert.match(await lastReply(window), /Paris/);
  await tabTo('[aria-label=Regenerate]', 'shift+Tab');
  press('space');
  await window.waitFor(byId('version'), '2/2');

  press('ctrl+s');
  await typeIn('[aria-label="Preset name"]', 'Keys');
  press('Return');
  await window.waitFor(byId('preset-name'), 'Keys');
  assert.match(readFileSync(path.join(home, 'presets/Keys.toml'), 'utf8'), /^ctx-size = 512$/m);
  await dialogToClose(window);

  press('ctrl+3');
  await window.waitFor(byId('plan-table'));
  press('ctrl+n');
  await window.waitFor('h1', 'New chat');
  press('ctrl+k');
  await typeIn('[aria-label="Search chats"]', 'paris');
  await tabTo(byId('hit'));
  press('Return');
  await window.waitFor(REPLY, 'Paris');
});

test('serve the API, pin a loaded model, read a passage of a long file and start a project', async (t) => {
  const settings = { 'ctx-size': 1024, 'n-predict': 4 };
  const { window, home } = await open(t, { args: [fixture('tiny-llama')], settings });
  await skipCheck(window);
  await command(window, 'set_api', { settings: { is_on: false, port: 0 } });
  const { press, typeIn, tabTo } = await keyboardOf(window);
  async function use(selector, tab, key = 'Return') {
    await tabTo(selector, tab);
    press(key);
  }

  press('ctrl+7');
  await use('#api-on', 'Tab', 'space');
  for (const selector of [byId('launch-codex'), '[aria-label="Copy OpenAI base URL"]']) await tabTo(selector);

  press('ctrl+2');
  await use('[role=tab][aria-selected=true]', 'Tab', 'Right');
  await use('[aria-label^="Pin "]');
  await window.waitFor('[aria-label^="Unpin "]');

  const log = path.join(home, 'log.txt');
  writeFileSync(log, 'the tide rose and fell again.\n\n'.repeat(200));
  press('ctrl+1');
  await use('[aria-label="Attach a file"]');
  await answerFileDialog(window, log, 'Attach a');
  await keyboardOf(window);
  await tabTo(byId('read-all'), 'shift+Tab');
  press('ctrl+l');
  await typeIn('#composer', 'tide');
  press('Return');
  await window.waitFor(`${REPLY}[aria-busy=false]`);
  await use(byId('source'), 'shift+Tab');
  await window.waitFor(byId('passage'), 'the tide rose');
  press('Escape');
  await dialogToClose(window);

  await use('[aria-label="New project"]', 'shift+Tab');
  await typeIn(byId('project-name'), 'Harbour');
  press('Return');
  await window.waitFor(byId('project-page'), 'Harbour');
});

test('F1 lists the shortcuts, and the zoom is kept', async (t) => {
  const { window, home } = await open(t);
  const { press } = await keyboardOf(window);
  const widthIs = (shown, percent) =>
    until(
      `${percent}%`,
      async () => Math.abs((await shown.run('return innerWidth')) - 128_000 / percent) < 2,
    );
  press('F1');
  await window.waitFor('dialog dt', 'Zoom in');
  for (const [key, percent] of [
    ['ctrl+minus', 90],
    ['ctrl+0', 100],
    ['ctrl+equal', 110],
    ['ctrl+plus', 125],
  ]) {
    press(key);
    await widthIs(window, percent);
  }
  press('Escape');
  await dialogToClose(window);
  await window.close();
  await widthIs((await open(t, { home })).window, 125);
});
