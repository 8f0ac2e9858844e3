// The chat list, filtered by title and grouped by day.

import type { ChatSummary } from '../../bridge/types';

export interface ChatGroup {
  name: string;
  chats: ChatSummary[];
}

export function groupChats(chats: ChatSummary[], filter: string, now = new Date()): ChatGroup[] {
  // By the calendar, as a day is not always 24 hours long.
  const midnight = (daysAgo: number) => new Date(now.getFullYear(), now.getMonth(), now.getDate() - daysAgo);
  const [today, yesterday] = [midnight(0).getTime(), midnight(1).getTime()];
  const dayOf = (time: number) => (time >= today ? 'Today' : time >= yesterday ? 'Yesterday' : 'Earlier');
  const wanted = filter.trim().toLowerCase();
  const matches = chats.filter((chat) => chat.title.toLowerCase().includes(wanted));
  return ['Today', 'Yesterday', 'Earlier']
    .map((name) => ({ name, chats: matches.filter((chat) => dayOf(chat.updated_at) === name) }))
    .filter((group) => group.chats.length > 0);
}
