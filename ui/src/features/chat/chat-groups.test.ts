import { expect, test } from 'vitest';

import { groupChats } from './chat-groups';

const NOW = new Date(2026, 2, 1, 0, 30);
const CHATS = [
  { id: 1, title: 'Parser bug', updated_at: new Date(2026, 2, 1, 0, 0).getTime() },
  { id: 2, title: 'Trip plan', updated_at: new Date(2026, 1, 28, 23, 59).getTime() },
  { id: 3, title: 'Old parser', updated_at: new Date(2026, 1, 27, 23, 59).getTime() },
];

const listed = (filter: string) =>
  groupChats(CHATS, filter, NOW).map(({ name, chats }) => `${name}: ${chats.map(({ id }) => id).join()}`);

test('days follow the calendar', () => {
  expect(listed('')).toEqual(['Today: 1', 'Yesterday: 2', 'Earlier: 3']);
});

test('the filter ignores case, and empty groups go', () => {
  expect(listed(' PARSER ')).toEqual(['Today: 1', 'Earlier: 3']);
});
