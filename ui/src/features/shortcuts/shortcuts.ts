// Every shortcut, for the list and for the key handler alike.

import { tick } from 'svelte';

import { app } from '../../bridge/app.svelte';
import { attempt, toasts } from '../../components/toasts.svelte';
import { later } from '../../shell/later.svelte';
import { layout } from '../../shell/layout.svelte';
import { VIEWS } from '../../shell/views';
import { openChat } from '../chat/open-chat';
import { browseForModel } from '../models/open-model';
import { zoomBy } from '../preferences/zoom';
import { savePreset } from '../presets/presets.svelte';
import { transfer } from '../transfer/transfer.svelte';

export interface Shortcut {
  /** As `keysOf` spells them. The first is the one listed. */
  keys: string[];
  does: string;
  /** Without it, the box that has the focus handles the keys. */
  run?: () => unknown;
  worksInDialogs?: boolean;
}

async function focus(selector: string): Promise<void> {
  await later.load();
  await tick();
  document.querySelector<HTMLElement>(selector)?.focus();
}

function writeMessage(): Promise<void> {
  layout.show('chat');
  return focus('#composer');
}

function searchChats(): Promise<void> {
  layout.show('chat');
  layout.showChats(true);
  return focus('[aria-label="Search chats"]');
}

/** A second press, from inside them, closes them. */
function toggleSettings(): Promise<void> {
  const isInside = Boolean(document.activeElement?.closest('[aria-label="Settings form"]'));
  layout.showSettings(!isInside);
  return focus(isInside ? '#composer' : '[aria-label="Search settings"]');
}

/** Many press these keys from habit, so they never end work in hand. */
function load(): void {
  if (app.isTuning || app.isWritingAnywhere)
    toasts.show({ text: 'A reload would end the work in hand. Stop it, or wait for it.' });
  else if (app.modelPath) void attempt('load', {});
}

export const SHORTCUTS: Record<string, Shortcut[]> = {
  Chat: [
    { keys: ['Ctrl+N'], does: 'New chat', run: () => openChat(null) },
    { keys: ['Ctrl+L'], does: 'Go to the message box', run: writeMessage },
    { keys: ['Enter'], does: 'Send' },
    { keys: ['Shift+Enter'], does: 'New line' },
    { keys: ['Esc'], does: 'Stop the reply' },
    { keys: ['Ctrl+K'], does: 'Search the chats', run: searchChats },
    { keys: ['Ctrl+B'], does: 'Show or hide the chat list', run: () => layout.showChats(!layout.showsChats) },
  ],
  'Model and settings': [
    { keys: ['Ctrl+O'], does: 'Open a GGUF file', run: browseForModel },
    { keys: ['Ctrl+,'], does: 'Go to the settings, or close them', run: toggleSettings },
    { keys: ['Ctrl+R'], does: 'Apply the settings, or reload', run: load },
    { keys: ['Ctrl+S'], does: 'Save the preset', run: savePreset },
    { keys: ['Ctrl+I'], does: 'Import a command or a file', run: () => (transfer.importing = {}) },
  ],
  Window: [
    { keys: ['Ctrl++', 'Ctrl+='], does: 'Zoom in', run: () => zoomBy(1), worksInDialogs: true },
    { keys: ['Ctrl+-'], does: 'Zoom out', run: () => zoomBy(-1), worksInDialogs: true },
    {
      keys: ['Ctrl+0'],
      does: 'Zoom to 100%',
      run: () => attempt('set_zoom', { percent: 100 }),
      worksInDialogs: true,
    },
    { keys: ['F1', 'Ctrl+/'], does: 'This list', run: () => (layout.showsShortcuts = true) },
  ],
  Views: VIEWS.map(({ view, label }, index) => ({
    keys: [`Ctrl+${index + 1}`],
    does: label,
    run: () => layout.show(view),
  })),
};
