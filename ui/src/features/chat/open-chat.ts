import { tick } from 'svelte';

import { attempt } from '../../components/toasts.svelte';
import { layout } from '../../shell/layout.svelte';

/** No id is a new chat, which is ready for typing. */
export async function openChat(id: number | null): Promise<void> {
  layout.show('chat');
  await tick();
  if (id === null) document.getElementById('composer')?.focus();
  await attempt('open_chat', { id });
}
