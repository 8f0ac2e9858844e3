// The real agents, started by `plimsoll launch`, against the real engine. `npm run test:agents` runs this.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { AGENTS as SHAPES } from '../api/agent-shapes.js';
import { serveTiny } from '../api/harness.js';
import { fixture, scratchFolder } from '../lib/programs.js';
import { built } from '../lib/shell.js';
import { startDirector } from './director.js';

assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'Run this with npm run test:agents.');

/** A tiny model has a token for each letter. */
const CONTEXT = 131_072;
const COMMAND = 'expr 6000 + 7 | tee -a proof.txt';
const AGENTS = {
  claude: {
    shape: SHAPES['Claude Code'],
    errand: { tool: 'Bash', input: { command: COMMAND } },
    args: (question) => ['-p', question, '--allowedTools', 'Bash'],
  },
  codex: {
    shape: SHAPES.Codex,
    errand: { tool: 'exec_command', input: { cmd: COMMAND } },
    args: (question) => ['exec', '--sandbox', 'danger-full-access', question],
  },
  opencode: {
    shape: SHAPES.opencode,
    errand: { tool: 'bash', input: { command: COMMAND, description: 'Adds' } },
    args: (question) => ['run', question],
  },
};

async function setUp(t, agent, model, direct) {
  const server = await serveTiny(t, {
    model: fixture(model),
    'ctx-size': CONTEXT,
    'n-predict': 400,
    threads: 'auto',
  });
  const { exchanges, stop } = await startDirector(
    server,
    { ...AGENTS[agent].errand, contextTokens: CONTEXT },
    direct,
  );
  t.after(stop);
  const [HOME, cwd] = [scratchFolder(), scratchFolder()];
  execFileSync('git', ['init', '--quiet', cwd]);
  writeFileSync(path.join(cwd, '.git/info/exclude'), 'proof.txt');
  const PATH = [process.env.AGENT_PROGRAMS, path.dirname(process.execPath), '/usr/bin', '/bin'].join(':');
  const launch = (args) =>
    spawn(built('plimsoll'), ['launch', agent, '--', ...args], {
      cwd,
      env: { HOME, PATH, PWD: cwd, PLIMSOLL_HOME: server.home },
      signal: t.signal,
    });
  async function run(question) {
    const child = launch(AGENTS[agent].args(question));
    child.stdin.end();
    const [printed, told, [status]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'exit'),
    ]);
    return {
      status,
      printed,
      story: `${printed}\n${told}\n${server.log()}\n${JSON.stringify(exchanges.map(({ cue }) => cue))}`,
    };
  }
  return { launch, run, exchanges, cwd, HOME };
}

/** Codex ends a turn that overflows, and compacts before the next in the same process. Its editors' protocol gives it two. */
async function twoTurnsOfCodex(launch) {
  const child = launch(['app-server']);
  const send = (method, params, id) => child.stdin.write(`${JSON.stringify({ method, params, id })}\n`);
  let [threadId, printed, turns] = ['', '', 0];
  const ask = (text) => send('turn/start', { threadId, input: [{ type: 'text', text }] }, 3 + turns++);
  child.stderr.resume();
  send('initialize', { clientInfo: { name: 'test', version: '1' } }, 1);
  for await (const line of createInterface(child.stdout)) {
    const { id, method, params, result, error } = JSON.parse(line);
    assert.equal(error, undefined);
    if (id === 1) send('thread/start', { sandbox: 'danger-full-access', approvalPolicy: 'never' }, 2);
    if (id === 2) threadId = result.thread.id;
    if (method === 'item/agentMessage/delta') printed += params.delta;
    if (id === 2 || (method === 'turn/completed' && turns < 2)) ask('Add the numbers.');
    else if (method === 'turn/completed') child.stdin.end();
  }
  return { printed, story: printed };
}

const TIME = { timeout: 1_200_000 };

for (const [agent, { shape }] of Object.entries(AGENTS)) {
  for (const model of ['tiny-llama-draft', 'tiny-hybrid']) {
    test(`${agent} runs a tool, and its second session reuses its preamble, on ${model}`, TIME, async (t) => {
      const direct = ({ body, hasTool }) =>
        hasTool && !body.includes('6007') ? { call: true } : { say: 'It is done.' };
      const { run, exchanges, cwd, HOME } = await setUp(t, agent, model, direct);
      for (const question of ['Add the numbers.', 'Now work out the sum once more.']) {
        const { status, printed, story } = await run(question);
        assert.ok(status === 0 && printed.includes('It is done.'), story);
      }
      assert.equal(readFileSync(path.join(cwd, 'proof.txt'), 'utf8'), '6007\n6007\n');
      assert.deepEqual(readdirSync(cwd).sort(), ['.git', 'proof.txt']);
      assert.ok(
        !['.claude/settings.json', '.codex/config.toml'].some(
          (file) =>
            existsSync(path.join(HOME, file)) &&
            /plimsoll|127\.0/.test(readFileSync(path.join(HOME, file), 'utf8')),
        ),
      );

      const counts = exchanges
        .filter(({ hasTool }) => hasTool)
        .map(({ answer }) => {
          const events = answer.match(/(?<=^data: )\{.*/gm).map((line) => JSON.parse(line));
          return shape.tokens(events.map((event) => event.usage ?? event.response?.usage).findLast(Boolean));
        });
      t.diagnostic(
        `Reused in each request: ${counts.map(([all, reused]) => `${reused} of ${all}`).join(', ')}`,
      );
      assert.equal(counts.length, 4);
      assert.ok(
        counts.slice(1).every(([all, reused]) => reused / all > 0.95),
        String(counts),
      );
    });
  }

  test(`${agent} compacts after an overflow, and goes on`, TIME, async (t) => {
    const [SUMMARY, DONE] = ['The sum was worked out, says the summary.', 'It is done.'];
    const { launch, run, exchanges } = await setUp(
      t,
      agent,
      'tiny-llama-draft',
      ({ body, hasTool }, earlier) => {
        const [calls, overflows] = ['call', 'overflow'].map(
          (kind) => earlier.filter(({ cue }) => kind in cue).length,
        );
        if (body.includes(SUMMARY)) return { say: DONE };
        if (overflows > 0) return { say: SUMMARY };
        if (!hasTool) return { say: 'A title' };
        // Codex marks its context as full by the tokens that the whole session has not used, so only an early overflow counts.
        return calls < 3 && agent !== 'codex' ? { call: true } : { overflow: true };
      },
    );
    const { printed, story } = await (agent === 'codex' ? twoTurnsOfCodex(launch) : run('Add the numbers.'));
    assert.ok(printed.includes(DONE), story);
    const after = exchanges.slice(exchanges.findIndex(({ cue }) => 'overflow' in cue));
    assert.match(after[0].answer, /context_length_exceeded|prompt is too long/);
    assert.match(after[1].body, /summar/i);
  });
}
