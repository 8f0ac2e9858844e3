import { expect, test } from 'vitest';

import { app } from '../../bridge/app.svelte';
import type { ToolServerView } from '../../bridge/types';
import { find, settle, show, standInRust, texts } from '../../testing/page';
import ToolsView from './ToolsView.svelte';

function announce() {
  const server = { name: 'tides', command: 'run •••', secrets_kept: 'in-keyring', tools: [] };
  const servers = [server as unknown as ToolServerView];
  app.receive({ type: 'tools', data: { servers, calling: [], must_call: false } });
}

test('secrets that are shown stay shown through news of their server, and follow its entry', async () => {
  const asked = standInRust();
  const answer = async (command: string) => {
    await settle();
    asked.findLast(({ command }) => command.name === 'reveal_tool_server')?.answer(command);
    await settle();
    return texts('[data-testid=server-command]');
  };
  announce();
  show(ToolsView, {});
  find('[aria-label="Show the secrets of tides"]').click();
  expect(await answer('run old')).toEqual(['run old']);
  announce();
  expect(await answer('run new')).toEqual(['run new']);

  find('[aria-label="Hide the secrets of tides"]').click();
  expect(await answer('run new')).toEqual(['run •••']);
});
