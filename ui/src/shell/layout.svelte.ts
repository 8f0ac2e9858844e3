// Which view and which side panels are shown.

import { MediaQuery } from 'svelte/reactivity';

import { app } from '../bridge/app.svelte';
import type { View } from './views';

export type ModelsTab = 'library' | 'loaded' | 'hub' | 'folders';

class Layout {
  view = $state<View>('chat');
  showsShortcuts = $state(false);
  modelsTab = $state<ModelsTab>('library');
  #fitsBothPanels = new MediaQuery('min-width: 1200px');
  /** Zoomed in, a panel takes the place of the view. */
  #fitsOnePanel = new MediaQuery('min-width: 700px');
  /** Until the user chooses, a panel is shown where there is room and something to show in it. */
  #wantsChats = $state<boolean>();
  #wantsSettings = $state<boolean>();

  get showsSettings(): boolean {
    const isUseful = app.modelPath !== undefined && ['chat', 'plan'].includes(this.view);
    return this.#wantsSettings ?? (isUseful && this.#fitsBothPanels.current);
  }

  get hasChats(): boolean {
    return this.view === 'chat' && (app.modelPath !== undefined || app.chats.length > 0);
  }

  /** In a narrow window the chat list gives way to the settings. */
  get showsChats(): boolean {
    const hasRoom = this.#fitsBothPanels.current || !this.showsSettings;
    return this.hasChats && hasRoom && (this.#wantsChats ?? this.#fitsOnePanel.current);
  }

  get showsView(): boolean {
    return this.#fitsOnePanel.current || !(this.showsChats || this.showsSettings);
  }

  show(view: View): void {
    this.view = view;
    if (!this.showsView) this.#wantsChats = this.#wantsSettings = undefined;
  }

  showModels(tab: ModelsTab): void {
    this.show('models');
    this.modelsTab = tab;
  }

  showSettings(isShown: boolean): void {
    this.#wantsSettings = isShown;
  }

  showChats(isShown: boolean): void {
    if (!this.hasChats) return;
    this.#wantsChats = isShown;
    if (isShown && !this.showsChats) this.#wantsSettings = false;
  }
}

export const layout = new Layout();
