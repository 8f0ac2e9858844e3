import { tick } from 'svelte';

import { attempt } from '../../components/toasts.svelte';
import { layout } from '../../shell/layout.svelte';

/** Shows its page, with a new chat that is ready for typing. */
export async function openProject(id: number): Promise<void> {
  layout.show('chat');
  await attempt('open_project', { id });
  await tick();
  document.getElementById('composer')?.focus();
}
