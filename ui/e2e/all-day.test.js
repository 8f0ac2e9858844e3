import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, plimsoll, scratchFolder, setFlags } from '../../scripts/lib/programs.js';
import { longChat } from '../../scripts/lib/sample-chats.js';
import { ENTER } from './driver.js';
import { open } from './harness.js';
import { until } from './processes.js';
import { REPLY, ask, byId, command, lastReply, lastReplyStats, skipCheck } from './steps.js';

const tiny = () => ({
  args: [fixture('tiny-llama')],
  settings: { 'ctx-size': 1024, temp: 0, 'n-predict': 20 },
});

test("a chat's system prompt, pin, edited reply and draft are there after a restart, and in its export", async (t) => {
  const { window, home } = await open(t, tiny());
  await skipCheck(window);
  await ask(window, 'first');
  const bare = (await lastReplyStats(window)).prompt_tokens;
  await window.click('[aria-label="New chat"]');
  await until('an empty chat', async () => (await window.texts(REPLY)).length === 0);
  await window.click(byId('system-prompt'));
  await window.type('dialog textarea', 'Speak as a harbour master.');
  await window.click(byId('confirm'));
  await window.waitFor(`${byId('system-prompt')}[aria-pressed=true]`);
  await ask(window, 'other');
  assert.ok((await lastReplyStats(window)).prompt_tokens > bare + 26);
  await window.click('[aria-label="Pin chat"]');
  await window.click('[aria-label="Edit reply"]');
  await window.type('[aria-label="The reply"]', `A crowded quay, $x^2$.${ENTER}`);
  await window.waitFor(byId('version'), '2/2');
  await window.type(byId('composer'), 'not sent yet');
  await until('the draft to be stored', () =>
    readFileSync(path.join(home, 'chats.sqlite-wal')).includes('not sent yet'),
  );
  await window.close();

  const { window: again } = await open(t, { home });
  await again.waitFor('aside h2', 'Pinned');
  await again.waitFor(REPLY, 'edited by you');
  assert.deepEqual(await again.texts(byId('composer')), ['not sent yet']);
  await until('the formula', () =>
    again.run(`return document.querySelector('.maths').shadowRoot?.querySelector('msup') != null`),
  );
  assert.match(
    await command(again, 'chat_as_markdown', { id: 2 }),
    /^# other\n[^]*harbour master[^]*## You\n\nother\n[^]*A crowded quay/,
  );

  const { window: elsewhere, home: otherHome } = await open(t, {});
  const file = path.join(otherHome, 'export.json');
  writeFileSync(file, await command(again, 'chats_as_json', { id: null }));
  assert.equal(await command(elsewhere, 'import_chats', { path: file }), 2);
  await elsewhere.waitFor(byId('version'), '2/2');
  await elsewhere.waitFor(`${byId('system-prompt')}[aria-pressed=true]`);
});

test('a long chat shows its end, and a search leads to a message far above it', async (t) => {
  const { window, home } = await open(t, {});
  const file = path.join(home, 'long.json');
  writeFileSync(file, JSON.stringify({ plimsoll_chats: 1, chats: [longChat(200)] }));
  await command(window, 'import_chats', { path: file });
  await window.waitFor(REPLY, 'mark200x');
  const shown = async () => (await window.texts(byId('message'))).length;
  const atFirst = await shown();
  await window.run(`document.querySelector('[aria-label=Messages]').scrollTop = 0`);
  await until('earlier messages', async () => (await shown()) > atFirst);
  assert.ok((await shown()) < 100);

  await window.type('[aria-label="Search chats"]', 'MARK51X');
  await window.click(byId('hit'), 'mark51x');
  const isInView = `const found = [...document.querySelectorAll('[data-id]')].find((e) => e.textContent.includes('mark51x'));
    return found?.getBoundingClientRect().top > 0 && found.getBoundingClientRect().top < innerHeight / 2`;
  await until('the message', () => window.run(isInView));
});

test('two presets answer side by side, and the one that is kept is shown', async (t) => {
  const home = scratchFolder();
  for (const [name, model] of [
    ['One', 'tiny-hybrid'],
    ['Two', 'tiny-swa'],
  ])
    plimsoll(home, ['presets', 'save', name, ...setFlags({ ...tiny().settings, model: fixture(model) })]);
  const { window } = await open(t, { ...tiny(), home });
  await skipCheck(window);
  await ask(window, 'hello');
  await window.click('[aria-label="Compare two presets"]');
  await window.click(byId('confirm'));
  await window.waitFor(`${byId('comparison')} .card + .card button`, 'Keep this one');
  const [one, two] = await window.texts(byId('side-figures'));
  assert.match(one, /tiny-hybrid.*tok\/s/s);
  assert.match(two, /tiny-swa.*tok\/s/s);
  const [first] = await window.texts(`${byId('comparison')} ${byId('message-text')}`);

  await window.click(`${byId('comparison')} button`, 'Keep this one');
  await window.waitFor(byId('version'), '2/3');
  await window.waitFor(`${REPLY} h2`, 'One');
  assert.equal(await lastReply(window), first);
  await window.waitFor('header', 'tiny-llama');
});
