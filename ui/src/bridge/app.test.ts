import { expect, test } from 'vitest';

import { liveReply, reply } from '../testing/events';
import { app } from './app.svelte';

test('a change replaces its rows, drops those beyond its length, and leaves the others the same objects', () => {
  const messages = [1, 2, 3].map((id) => reply({ id }));
  app.receive({ type: 'chat', data: { id: 7, title: 'Old', messages } });
  app.receive({ type: 'chat-changed', data: { title: 'New', length: 3, rows: [] } });
  expect(app.chat).toMatchObject({ id: 7, title: 'New' });
  expect(app.chat?.messages).toBe(messages);

  app.receive({ type: 'chat-changed', data: { title: 'New', length: 2, rows: [[1, reply({ id: 4 })]] } });
  app.receive({ type: 'chat-changed', data: { title: 'New', length: 3, rows: [[2, reply({ id: 5 })]] } });
  expect(app.chat?.messages.map(({ id }) => id)).toEqual([1, 4, 5]);
  expect(app.chat?.messages[0]).toBe(messages[0]);
  expect(messages.map(({ id }) => id)).toEqual([1, 2, 3]);
});

test('two replies grow and end each by itself', () => {
  app.receive({
    type: 'reply',
    data: liveReply({ message: 2, text: 'High', reasoning: 'Hm', is_waiting: true }),
  });
  app.receive({ type: 'reply', data: liveReply({ message: 3 }) });
  const other = app.liveReply(3);
  app.receive({
    type: 'reply-grew',
    data: liveReply({ message: 2, text: ' water', reasoning: 'm', read_tokens: 9 }),
  });
  expect(app.liveReply(2)).toMatchObject({
    text: 'High water',
    reasoning: 'Hmm',
    read_tokens: 9,
    is_waiting: false,
  });
  expect(app.liveReply(3)).toBe(other);

  app.receive({ type: 'reply-ended', data: 2 });
  app.receive({ type: 'reply-grew', data: liveReply({ message: 3, text: 'Low' }) });
  expect([app.liveReply(2), app.liveReply(3)?.text, app.isWritingAnywhere]).toEqual([undefined, 'Low', true]);
  app.receive({ type: 'reply-ended', data: 3 });
  app.receive({ type: 'reply-grew', data: liveReply({ message: 3, text: 'Late' }) });
  expect(app.isWritingAnywhere).toBe(false);
});

test('a reply in another chat leaves the open one free', () => {
  app.receive({ type: 'chat', data: { id: 1, title: 'Open', messages: [] } });
  app.receive({ type: 'reply', data: liveReply({ chat: 11, message: 12 }) });
  expect([app.isWriting, app.isBusyIn(11), app.liveReply(1)]).toEqual([false, true, undefined]);
  app.receive({ type: 'reply', data: liveReply({ chat: 1, message: 13 }) });
  expect(app.isWriting).toBe(true);
});
