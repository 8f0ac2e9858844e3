// Applies the events that are changes. What a change leaves alone stays the same object, and so is not redrawn.

import type { Chat, ChatChange, LiveReply } from './types';

export function changedChat(chat: Chat, { title, length, rows }: ChatChange): Chat {
  const isTitleAlone = rows.length === 0 && length === chat.messages.length;
  const messages = isTitleAlone ? chat.messages : chat.messages.slice(0, length);
  for (const [place, row] of rows) messages[place] = row;
  return { ...chat, title, messages };
}

export function grownReply(reply: LiveReply, growth: LiveReply): LiveReply {
  return { ...growth, text: reply.text + growth.text, reasoning: reply.reasoning + growth.reasoning };
}
