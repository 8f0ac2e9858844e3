// A chat goes on although its history holds what the model cannot take.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture } from '../../scripts/lib/programs.js';
import { png } from '../../scripts/lib/sample-files.js';
import { open } from './harness.js';
import { REPLY, ask, byId, command, lastReplyStats, skipCheck } from './steps.js';

test('a huge result and an image that the model cannot see are named, and the chat goes on', async (t) => {
  const settings = { 'ctx-size': 2048, temp: 0, 'n-predict': 30 };
  const { window, home } = await open(t, { args: [fixture('tiny-llama')], settings });
  await skipCheck(window);
  const image = png([255, 0, 0]).toString('base64');
  const result = { status: 'done', text: 'tide '.repeat(200_000) };
  const messages = [
    { id: 1, role: 'user', text: 'When?', attachments: [{ name: 'a.png', preview: image, content: image }] },
    {
      id: 2,
      parent: 1,
      role: 'assistant',
      text: '',
      calls: [{ id: '1', name: 'tides', arguments: '{}', result }],
    },
  ].map((message) => ({ ...message, created_at: 0 }));
  const file = path.join(home, 'chats.json');
  writeFileSync(
    file,
    JSON.stringify({ plimsoll_chats: 1, chats: [{ title: 'Tides', updated_at: 0, leaf: 2, messages }] }),
  );
  await command(window, 'import_chats', { path: file });
  await window.waitFor(byId('chat-title'), 'Tides');

  for (const question of ['And tomorrow?', 'And then?']) {
    assert.notEqual(await ask(window, question), '');
    const [unseen, cut] = await window.texts(`${REPLY}:last-of-type ${byId('reply-note')}`);
    assert.match(unseen, /did not get the image/);
    assert.match(cut, /only the first \d+ of the 1,000,000 characters of a result from tides/);
  }
  assert.ok((await lastReplyStats(window)).reused_tokens > 500);
});
