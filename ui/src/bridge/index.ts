// The only way from the page into Rust.

import { Channel, invoke } from '@tauri-apps/api/core';

import { LatestQueue } from './latest-queue';

import type { Answers, Command, Event, Failure } from './types';

export type Name = Command['name'];
export type Args<N extends Name> = Extract<Command, { name: N }>['args'];

const settingChanges = new LatestQueue();

/** These read no setting, so a slow change must not hold them up. */
const URGENT: ReadonlySet<Name> = new Set<Name>([
  'stop',
  'stop_chat',
  'cancel_request',
  'cancel_indexing',
  'unload',
  'skip_check',
  'unload_model',
  'charts',
]);

/**
 * Rust runs commands side by side, so order is kept here: changes of settings go one at a time, and
 * any other command waits for them. Rejects with a `Failure`.
 */
export async function call<N extends Name>(name: N, args: Args<N>): Promise<Answers[N]> {
  const command = { name, args } as Command;
  const run = () => invoke<Answers[N]>('call', { command });
  if (command.name === 'set_setting') return settingChanges.push(command.args.key, run);
  if (!URGENT.has(name)) await settingChanges.idle();
  return run();
}

export function subscribe(listener: (event: Event) => void): Promise<null> {
  return invoke('subscribe', { events: new Channel(listener) });
}

/** Null when the user cancels. */
export function pickFile(title: string, extensions: string[]): Promise<string | null> {
  return invoke('pick_file', { title, extensions });
}

export function pickFolder(title: string): Promise<string | null> {
  return invoke('pick_folder', { title });
}

/** Asks where. False when the user cancels. */
export function saveText(name: string, text: string): Promise<boolean> {
  return invoke('save_text', { name, text });
}

export function openLink(url: string): Promise<null> {
  return invoke('open_link', { url });
}

/** Tauri itself rejects with a string, and the browser with an `Error`. */
export function asFailure(error: unknown): Failure {
  if (typeof error === 'object' && error !== null && 'fixes' in error) return error as Failure;
  const message = error instanceof Error ? error.message : String(error);
  return { code: 'unknown', message, evidence: [], fixes: [], phase: null };
}
