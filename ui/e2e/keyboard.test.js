// The window with no mouse: every key here is a real key press.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture } from '../../scripts/lib/programs.js';
import { open } from './harness.js';
import { until } from './processes.js';
import { REPLY, answerFileDialog, byId, dialogToClose, lastReply, waitUntilReady } from './steps.js';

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
