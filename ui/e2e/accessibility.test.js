import assert from 'node:assert/strict';
import { test } from 'node:test';
import axe from 'axe-core';
import { tour } from './tour.js';

const AXE = `return axe.run({ resultTypes: ['violations'] }).then(({ violations }) => violations
  .filter(({ impact }) => impact === 'serious' || impact === 'critical')
  .flatMap(({ id, nodes }) => nodes.map(({ target, failureSummary }) => [id, target, failureSummary].join(' '))))`;

// With nothing that moves, the window suits those who ask for reduced motion.
const MOVING = `return [...document.querySelectorAll('*')].filter((element) => {
  const { animationName, transitionDuration, scrollBehavior } = getComputedStyle(element);
  return animationName !== 'none' || transitionDuration !== '0s' || scrollBehavior === 'smooth';
}).map((element) => 'moves: ' + element.cloneNode().outerHTML)`;

for (const [scheme, size, GTK_THEME] of [
  ['light', '1280x820', 'Adwaita'],
  ['dark', '900x600', 'Adwaita:dark'],
]) {
  test(`no view has a serious fault or an animation, ${scheme} at ${size}`, async (t) => {
    const faults = [];
    await tour(t, { size, env: { GTK_THEME } }, async (name, window) => {
      if (name === 'welcome') {
        await window.run(axe.source);
        assert.ok(await window.run(`return matchMedia('(prefers-color-scheme: ${scheme})').matches`));
      }
      const found = [...(await window.run(AXE)), ...(await window.run(MOVING))];
      faults.push(...found.map((fault) => `${name}: ${fault}`));
    });
    assert.deepEqual(faults, []);
  });
}
