// Makes a release's sample data folder through the real window, and reads back all that a window has of one.

import { copyFileSync, cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fixture } from '../../scripts/lib/programs.js';
import { png } from '../../scripts/lib/sample-files.js';
import { Backstage } from './backstage.js';
import { askToClose } from './close-button.js';
import { open } from './harness.js';
import { processInfo, until } from './processes.js';
import { skipCheck } from './steps.js';

const STORED = ['chats.sqlite', 'presets', 'preferences.json', 'library.json', 'tools.json'];

export async function readData(window) {
  const stage = new Backstage(window);
  await stage.catchUp();
  const latest = async (type) => (await stage.latest(type)).data;
  // It is the last to be read at a start.
  const tools = await stage.waitFor('tools', 'the tool servers', ({ servers }) => servers.length > 0);
  const { settings, preset, recent_models, reads_ahead, idle_seconds, zoom_percent, problem } =
    await latest('state');
  const library = await stage.waitFor(
    'library',
    'the scan',
    ({ is_scanning, models_folder }) => !is_scanning && models_folder,
  );
  return {
    form: { settings, preset, recent_models, reads_ahead, idle_seconds, zoom_percent, problem },
    presets: await latest('presets'),
    api: (await latest('api')).settings,
    tools: tools.servers,
    models_folder: library.models_folder,
    open_chat: await latest('chat'),
    draft: await latest('draft'),
    projects: await latest('projects'),
    chats: JSON.parse(await stage.call('chats_as_json', { id: null })).chats,
    found: await stage.call('search_chats', { words: 'harbour' }),
  };
}

export async function makeData(t, target) {
  const files = path.join(tmpdir(), 'plimsoll-sample');
  mkdirSync(files);
  t.after(() => rmSync(files, { recursive: true }));
  const file = (name) => path.join(files, name);
  copyFileSync(fixture('smol-135m'), file('model.gguf'));
  writeFileSync(file('notes.txt'), 'High water is at 14:07.');
  writeFileSync(file('flag.png'), png([200, 30, 30]));
  const settings = { 'ctx-size': 512, temp: 0, 'n-predict': 16, stop: ['\n\n', 'END'] };
  const { window, home } = await open(t, { args: [file('model.gguf')], settings });
  await skipCheck(window);

  const stage = new Backstage(window);
  async function reply(name, args) {
    await stage.call(name, args);
    await stage.catchUp();
    await stage.waitFor('reply', 'the reply to end', (live) => live === null);
    return (await stage.latest('chat')).data;
  }
  const savePreset = (name) => stage.call('save_preset', { name, replace: false, overwrite_changes: false });

  await savePreset('Steady');
  await stage.call('set_system_prompt', { text: 'Answer as a harbour master.' });
  await stage.call('attach_file', { path: file('notes.txt') });
  const { id, messages } = await reply('send', { text: 'When is high water?' });
  await reply('send', { text: 'And low water?' });
  await stage.call('set_setting', { key: 'cache-type-k', value: 'q8_0' });
  await savePreset('Код: 1/2');
  await reply('regenerate', { message: messages[1].id });
  await stage.call('edit_reply', { message: messages[1].id, text: 'At **14:07**, in the harbour.' });
  await reply('edit_question', { message: messages[0].id, text: '満潮はいつですか？ 🌊' });
  await stage.call('show_version', { message: messages[1].id });
  await stage.call('pin_chat', { id, is_pinned: true });

  await stage.call('open_chat', { id: null });
  await reply('send', { text: 'harbour '.repeat(600) });
  await stage.call('rename_chat', { id: (await stage.latest('chat')).data.id, title: 'Too long' });
  const project = { id: 0, name: 'Tides', preset: 'Steady', instructions: 'Be brief.', paths: [] };
  await stage.call('move_to_project', { project: await stage.call('save_project', { project }) });
  await stage.call('open_chat', { id });
  await stage.call('save_draft', { chat: id, text: 'Not sent yet' });
  await stage.call('attach_file', { path: file('flag.png') });

  await stage.call('set_read_ahead', { is_on: false });
  await stage.call('set_idle_unload', { seconds: 900 });
  await stage.call('set_zoom', { percent: 110 });
  await stage.call('set_api', {
    settings: { port: 7411, key: 'sample', origins: ['http://localhost:3000'], is_pinned: true },
  });
  await stage.call('add_tool_servers', {
    json: '{"mcpServers": {"tides": {"command": "tides", "args": ["--port", "Leith"]}}}',
  });
  await stage.call('set_models_folder', { path: files });
  await stage.call('unload');

  const expected = await readData(window);
  const pid = window.pidOf('plimsoll-desktop');
  await askToClose(window.env.DISPLAY, Number(await window.findOnScreen()));
  await until('the app to exit', () => !processInfo(pid));

  cpSync(home, path.join(target, 'data'), {
    recursive: true,
    filter: (from) => from === home || STORED.includes(path.relative(home, from).split(path.sep)[0]),
  });
  writeFileSync(path.join(target, 'data.json'), `${JSON.stringify(expected, null, 1)}\n`);
}
