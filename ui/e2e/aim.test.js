import assert from 'node:assert/strict';
import { test } from 'node:test';
import { open } from './harness.js';

test("a test's click reaches its own button, also when another takes that place at the last moment", async (t) => {
  const { window } = await open(t);
  for (const moment of ['mouseover', 'mousedown']) {
    await window.run(
      `const row = document.body.appendChild(document.createElement('div'));
      row.style.cssText = 'position: fixed; top: 300px; left: 300px; z-index: 99; display: flex';
      window.clicked = [];
      for (const name of ['meant', 'other']) {
        const button = row.appendChild(document.createElement('button'));
        button.style.cssText = 'width: 200px; height: 40px';
        button.id = name;
        button.onclick = () => (clicked.push(name), row.remove());
      }
      row.addEventListener(arguments[0], () => (row.style.flexDirection = 'row-reverse'), { once: true });`,
      moment,
    );
    await window.click('#meant');
    assert.deepEqual(await window.run('return clicked'), ['meant'], moment);
  }
});
