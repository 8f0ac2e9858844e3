// Kills the engine or the app at seeded moments, on one data folder, and checks what is left each time.
// KILLS sets how often, and KILLS_SEED chooses other moments.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fixture, plimsoll, scratchFolder } from '../../scripts/lib/programs.js';
import { Backstage } from './backstage.js';
import { Window } from './driver.js';
import { endAll, processInfo, until } from './processes.js';

const KILLS = Number(process.env.KILLS ?? 10);
const SEED = process.env.KILLS_SEED ?? '1';
const MOST_LOST_MS = 1000;
const ENGINE = 'plimsoll-engine';

/** From 0 up to 1, and the same for the same seed and words. */
const random = (...words) =>
  createHash('sha256')
    .update([SEED, ...words].join())
    .digest()
    .readUInt32BE() /
  2 ** 32;

/** One data folder, the app that is running on it, and everything that the app has answered for. */
class Run {
  home = scratchFolder();
  settings = { model: fixture('tiny-llama'), 'ctx-size': 8192, 'ignore-eos': true };
  /** Each message starts a chat, and so is its title. */
  sent = [];
  /** By name: the seed of the last save that was answered, and of one that was not. */
  presets = new Map();
  saves = 0;
  loadMs = 0;

  async start() {
    this.app = new Backstage(await Window.open({ home: this.home }));
    await this.app.catchUp();
    this.isEngineKilled = false;
  }

  engines() {
    return this.app.window.processes().filter(({ name }) => name === ENGINE);
  }

  settled() {
    const isSettled = ({ preparing, engine }) => !preparing && engine.status !== 'loading';
    return this.app.waitFor('state', 'the load to end', isSettled);
  }

  async load() {
    await this.app.call('load');
    await this.app.catchUp();
    const { engine, problem } = await this.settled();
    assert.equal(engine.status, 'ready', JSON.stringify(engine.failure ?? problem));
    this.isEngineKilled = false;
  }

  async beReady() {
    if (this.isEngineKilled || (await this.settled()).engine.status !== 'ready') await this.load();
  }
}

/** Each goes on until the kill, and calls `round.arm` with the time that may pass until then. */
const MOMENTS = {
  async loading(run, round) {
    round.arm(random(round.number, 'delay') * run.loadMs);
    while (!round.killedAt) await run.load();
  },

  async replying({ app, sent }, round) {
    if (!round.isLong) round.arm(random(round.number, 'delay') * 300);
    for (let count = 0; !round.killedAt; count++) {
      const question = `Message ${round.number}.${count}`;
      await app.call('open_chat', { id: null });
      await app.call('send', { text: question });
      sent.push(question);
      round.questions.push(question);
      await app.catchUp();
      for (let looks = 0; !round.killedAt; looks++) {
        const { data: reply, at } = await app.latest('reply');
        if (!reply) break;
        if (reply.text) round.shown.push({ question, text: reply.text, at });
        if (reply.text && round.isLong) round.arm(MOST_LOST_MS + random(round.number, 'delay') * 600);
        if (!round.isLong && looks === 2) await app.call('stop');
        await sleep(round.isLong ? 80 : 20);
      }
    }
  },

  async saving(run, round) {
    round.arm(20 + random(round.number, 'delay') * 150);
    while (!round.killedAt) {
      const seed = ++run.saves;
      const name = `Preset ${seed % 5}`;
      await run.app.call('set_setting', { key: 'seed', value: seed });
      run.presets.set(name, { ...run.presets.get(name), unanswered: seed });
      const answer = await run.app.call('save_preset', { name, replace: true, overwrite_changes: true });
      assert.equal(answer, 'saved');
      run.presets.set(name, { answered: seed });
    }
  },
};

async function killEngine(run, round) {
  const engines = await until('an engine', () => run.engines().length > 0 && run.engines(), { every: 5 });
  round.killedAt = Date.now();
  await endAll(engines.map(({ pid }) => pid));
  await round.work;
  run.isEngineKilled = true;
  await run.app.catchUp();
  // A message that came just after the kill gets a new engine, and a reply that would go on for minutes.
  const length = (await run.app.latest('reply')).data?.text.length ?? 0;
  const hasMoved = (reply) => reply === null || reply.text.length > length;
  if (await run.app.waitFor('reply', 'the reply to end or grow', hasMoved)) await run.app.call('stop');
  await run.app.waitFor('reply', 'the reply to end', (reply) => reply === null);
}

async function killApp(run, round) {
  const { window } = run.app;
  const pid = window.pidOf('plimsoll-desktop');
  // Frozen first, so that it starts no process between the count and the kill.
  process.kill(pid, 'SIGSTOP');
  round.killedAt = Date.now();
  const own = window.processes().filter(({ name }) => /^(plimsoll|WebKit)/.test(name));
  process.kill(pid, 'SIGKILL');
  const left = () => own.filter(({ pid }) => processInfo(pid));
  try {
    await until('its processes to end', () => left().length === 0, { seconds: 20, every: 20 });
  } catch {
    const survivors = left();
    await endAll(survivors.map(({ pid }) => pid));
    assert.fail(`The app left ${survivors.map(({ name }) => name).join(', ')}`);
  }
  await window.close();
  await round.work;
  await run.start();
}

async function play(run, round) {
  const armed = new Promise((resolve) => (round.arm = resolve));
  // Whatever was under way may fail once the kill has come.
  round.work = MOMENTS[round.moment](run, round).catch((error) => {
    if (!round.killedAt) throw error;
  });
  await Promise.race([armed.then(sleep), round.work]);
  await (round.victim === 'app' ? killApp : killEngine)(run, round);
}

/** Answers how many replies had text that had to be kept. */
async function checkChats({ app, sent }, { questions, shown, killedAt, victim }) {
  await app.catchUp();
  const ids = new Map((await app.latest('chats')).data.map(({ title, id }) => [title, id]));
  const missing = sent.filter((question) => !ids.has(question));
  assert.deepEqual(missing, [], 'messages were lost');

  const deadline = victim === 'app' ? killedAt - MOST_LOST_MS : Infinity;
  let replies = 0;
  for (const question of questions) {
    const [asked, reply] = await app.messagesOf(ids.get(question));
    assert.equal(asked.text, question);
    const due = shown.findLast((sight) => sight.question === question && sight.at <= deadline);
    if (!due) continue;
    const lengths = `${reply?.text.length} characters are stored, and ${due.text.length} were shown`;
    assert.ok(reply?.text.startsWith(due.text), `${question}: ${lengths}`);
    replies++;
  }
  return replies;
}

function checkPresets(run) {
  const stored = plimsoll(run.home, ['presets']).presets;
  for (const [name, { answered, unanswered }] of run.presets) {
    const preset = stored.find((preset) => preset.name === name);
    if (!preset && !answered) continue;
    assert.ok(preset, `${name} was lost`);
    const seed = unanswered && preset.settings.seed === unanswered ? unanswered : answered;
    assert.deepEqual([preset.settings, preset.problems], [{ ...run.settings, seed }, []], name);
    run.presets.set(name, { answered: seed });
  }
}

test(`${KILLS} kills lose no message, no preset and at most a second of a reply`, async (t) => {
  const run = new Run();
  const preferences = { format: 1, settings: run.settings, load_on_start: false };
  writeFileSync(path.join(run.home, 'preferences.json'), JSON.stringify(preferences));
  t.after(() => run.app?.window.close());
  await run.start();
  await run.load();
  const started = Date.now();
  await run.load();
  run.loadMs = Date.now() - started;

  const counts = {};
  let replies = 0;
  for (let number = 0; number < KILLS; number++) {
    const moment = Object.keys(MOMENTS)[number % 3];
    // Starting the app again is slow, so it takes a third of the kills.
    const victim = number % 9 < 3 ? 'app' : 'engine';
    // A long reply has more than a second of text to lose. Short ones put the kill near a send.
    const isLong = Math.floor(number / 9) % 2 === 0 && number % 9 < 6;
    const round = { number, moment, victim, isLong, questions: [], shown: [] };
    try {
      if (moment === 'replying' || (moment === 'saving' && victim === 'engine')) await run.beReady();
      await play(run, round);
      replies += await checkChats(run, round);
      checkPresets(run);
      await until('one engine and one prober at most', () => run.engines().length <= 2, { seconds: 20 });
    } catch (cause) {
      const kill = `Kill ${number} (seed ${SEED}), of the ${victim} while ${moment}`;
      throw new Error(`${kill}: ${cause.message}`, { cause });
    }
    const kind = `${victim} while ${moment}`;
    counts[kind] = (counts[kind] ?? 0) + 1;
  }

  await run.beReady();
  for (const [kind, count] of Object.entries(counts)) t.diagnostic(`${count} kills of the ${kind}`);
  t.diagnostic(`checked ${run.sent.length} messages, ${replies} replies and ${run.saves} saves of presets`);
  assert.ok(KILLS < 10 || (replies > 0 && run.saves > 0), 'the kills came too early to test anything');
});

test('a reply that stalls is stored as far as it was shown', async (t) => {
  const run = new Run();
  writeFileSync(
    path.join(run.home, 'preferences.json'),
    JSON.stringify({ format: 1, settings: run.settings }),
  );
  t.after(() => run.app?.window.close());
  await run.start();
  await run.load();
  const engines = run.engines().map(({ pid }) => pid);
  await run.app.call('send', { text: 'Go on.' });
  const { chat } = await run.app.waitFor('reply', 'the first text', (reply) => reply?.text);
  const frozen = engines.filter(processInfo);
  frozen.forEach((pid) => process.kill(pid, 'SIGSTOP'));
  try {
    await run.app.catchUp();
    const shown = (await run.app.latest('reply')).data.text;
    const isStored = async () => (await run.app.messagesOf(chat))[1].text.startsWith(shown);
    await until('the text to be stored', isStored, { seconds: 5 });
    assert.ok((await run.app.latest('reply')).data, 'the reply is still under way');
  } finally {
    frozen.forEach((pid) => process.kill(pid, 'SIGCONT'));
  }
});
