import { attempt } from '../../components/toasts.svelte';
import { layout } from '../../shell/layout.svelte';

export function loadAndChat(path: string): Promise<boolean> {
  layout.show('chat');
  return attempt('open_model', { path });
}
