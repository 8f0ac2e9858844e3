// Half of the page's code, which the window's frame and its welcome can be drawn without.

export { default as ChatList } from '../features/chat/ChatList.svelte';
export { default as ChatView } from '../features/chat/ChatView.svelte';
export { default as SettingsPanel } from '../features/settings/SettingsPanel.svelte';
export { default as ExportDialog } from '../features/transfer/ExportDialog.svelte';
export { default as ImportDialog } from '../features/transfer/ImportDialog.svelte';
