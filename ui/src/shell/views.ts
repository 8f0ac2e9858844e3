// The views, in the order of the rail and of their shortcuts.

import Box from '@lucide/svelte/icons/box';
import Gauge from '@lucide/svelte/icons/gauge';
import MessageSquare from '@lucide/svelte/icons/message-square';
import Plug from '@lucide/svelte/icons/plug';
import Ruler from '@lucide/svelte/icons/ruler';
import ScrollText from '@lucide/svelte/icons/scroll-text';
import Settings from '@lucide/svelte/icons/settings';
import Timer from '@lucide/svelte/icons/timer';
import Wrench from '@lucide/svelte/icons/wrench';
import type { Component } from 'svelte';

export const VIEWS = [
  { view: 'chat', label: 'Chat', icon: MessageSquare },
  { view: 'models', label: 'Models', icon: Box },
  { view: 'plan', label: 'Plan', icon: Ruler },
  { view: 'dashboard', label: 'Dashboard', icon: Gauge },
  { view: 'tune', label: 'Tune', icon: Timer },
  { view: 'tools', label: 'Tools', icon: Wrench },
  { view: 'api', label: 'API', icon: Plug },
  { view: 'log', label: 'Log', icon: ScrollText },
  { view: 'preferences', label: 'Preferences', icon: Settings },
] as const;

export type View = (typeof VIEWS)[number]['view'];

/** The window starts in the chat, and starts sooner for not reading the code of the other views. */
export const LAZY_VIEWS: Record<Exclude<View, 'chat'>, () => Promise<{ default: Component }>> = {
  models: () => import('../features/models/ModelsView.svelte'),
  plan: () => import('../features/plan/PlanView.svelte'),
  dashboard: () => import('../features/dashboard/Dashboard.svelte'),
  tune: () => import('../features/tune/TuneView.svelte'),
  tools: () => import('../features/tools/ToolsView.svelte'),
  api: () => import('../features/api/ApiView.svelte'),
  log: () => import('../features/log/LogView.svelte'),
  preferences: () => import('../features/preferences/PreferencesView.svelte'),
};
