import { expect, test } from 'vitest';

import { app } from '../../bridge/app.svelte';
import type { Device, Pack } from '../../bridge/types';
import { state } from '../../testing/events';
import { find, settle, show, standInRust } from '../../testing/page';
import RaceNotice from './RaceNotice.svelte';

function install(backends: string[]) {
  const packs = [{ name: 'cuda', label: 'CUDA', state: 'installed' } as Pack];
  const devices = backends.map((backend) => ({ backend }) as Device);
  app.receive({ type: 'state', data: state({ new_pack: 'cuda', survey: { devices, packs, warnings: [] } }) });
}

test('a new pack offers a race only where Vulkan sees a card too', async () => {
  const asked = standInRust();
  install(['cuda']);
  show(RaceNotice, {});
  expect(find('[data-testid=new-pack]').textContent).not.toContain('Race');

  install(['cuda', 'vulkan']);
  await settle();
  find('[data-testid=new-pack] .button').click();
  await settle();
  expect(asked[0]?.command.name).toBe('race_backends');
});
