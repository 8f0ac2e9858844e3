import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fixture } from '../../scripts/lib/programs.js';
import { ENTER } from './driver.js';
import { open } from './harness.js';
import { until } from './processes.js';
import { REPLY, ask, byId, bytesOf, lastReply, lastReplyStats, waitUntilChecked } from './steps.js';

/** The tiny vocabulary has a token for each byte. */
const words = (word, tokens) => `${word} `.repeat(tokens / (word.length + 1)).trim();
const tiny = (settings) => ({
  args: [fixture('tiny-hybrid-mtp')],
  settings: { temp: 0, 'n-predict': 20, ...settings },
});

async function waitForSavedFiles(window, count) {
  await window.click('nav button', 'Preferences');
  await window.waitFor(`${byId('saved-contexts')}[data-files="${count}"]`);
}

async function unreadTokens(window) {
  const { prompt_tokens, reused_tokens } = await lastReplyStats(window);
  return prompt_tokens - reused_tokens;
}

test('a chat is not read again after a switch, a restart or an edit, and its context goes with it', async (t) => {
  const { window, home } = await open(t, tiny({ 'ctx-size': 1024 }));
  await waitUntilChecked(window);
  await window.click('nav button', 'Preferences');
  await window.click('#read-ahead');
  await window.click('nav button', 'Chat');
  await ask(window, words('first', 240));
  await window.click('[aria-label="New chat"]');
  await until('an empty chat', async () => (await window.texts(REPLY)).length === 0);
  await ask(window, words('second', 240));
  await window.click(byId('chat-title'), 'first');
  await window.waitFor('[data-role=user]', 'first');
  const before = await ask(window, 'more');
  assert.ok((await unreadTokens(window)) < 30);
  await waitForSavedFiles(window, 2);
  await window.close();

  const { window: again } = await open(t, { home, args: tiny().args });
  await waitUntilChecked(again);
  await again.click(`${REPLY}:last-of-type [aria-label=Regenerate]`);
  await again.waitFor(byId('version'), '2/2');
  assert.ok((await unreadTokens(again)) < 50);
  assert.equal(await lastReply(again), before);

  await again.run(`[...document.querySelectorAll('[aria-label="Edit message"]')].at(-1).click()`);
  await again.type('[aria-label="Your message"]', `less${ENTER}`);
  await again.waitFor('[data-role=user]', 'less');
  assert.ok((await unreadTokens(again)) < 70);
  await again.click('[aria-label="Previous version"]');
  await again.waitFor('[data-role=user]', 'more');
  assert.equal(await lastReply(again), before);

  await again.click('[aria-label="Delete chat"]');
  await waitForSavedFiles(again, 1);
  await again.click(byId('clear-contexts'));
  await again.waitFor(byId('saved-contexts'), 'None');
  await again.click('nav button', 'Chat');
  await again.click(byId('chat-title'), 'second');
  await again.waitFor('[data-role=user]', 'second');
  await ask(again, 'more');
  await again.waitFor(byId('reread'), 'no context of this chat was saved');
});

test('a message is read while it is typed, and a full context is answered by leaving out turns', async (t) => {
  const { window } = await open(t, tiny({ 'ctx-size': 512 }));
  await waitUntilChecked(window);
  await window.type(byId('composer'), words('first', 300));
  const half = (await bytesOf(window, 'part-cache')) / 2;
  await until('the text to be read', async () => (await bytesOf(window, 'part-cache-filled')) > half);
  await window.click(byId('send'));
  assert.ok((await unreadTokens(window)) < 50);

  await ask(window, words('second', 300));
  await window.waitFor(byId('fix'), 'Use a context of 1,024');
  await window.click(byId('leave-out'));
  await window.waitFor(`${byId('cut')} + [data-role=user]`, 'second');
  await ask(window, words('third', 300));
  await window.waitFor(`${byId('cut')} + [data-role=user]`, 'third');
  assert.deepEqual(await window.texts(byId('failure')), []);
});

test('typing a message of several lines does not move the chat', async (t) => {
  const { window } = await open(t, { ...tiny({ 'ctx-size': 4096 }), size: '900x600' });
  await waitUntilChecked(window);
  await ask(window, words('first', 2000));
  const scroller = 'document.querySelector("[aria-label=Messages]")';
  await window.type(byId('composer'), words('second', 300));
  await window.run(`${scroller}.scrollTop = 1e9`);
  const top = await window.run(`return ${scroller}.scrollTop`);
  await window.run('composer.value += "s"; composer.dispatchEvent(new Event("input", { bubbles: true }))');
  assert.ok(top > 0);
  assert.equal(await window.run(`return ${scroller}.scrollTop`), top);
});
