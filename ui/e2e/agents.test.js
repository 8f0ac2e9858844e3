import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, scratchFolder } from '../../scripts/lib/programs.js';
import { open } from './harness.js';
import { until } from './processes.js';
import { answerFileDialog, byId, command, skipCheck, waitUntilReady } from './steps.js';

async function serving(t, settings, env) {
  const { window } = await open(t, {
    args: [fixture('tiny-llama')],
    settings: { temp: 0, 'n-predict': 200, ...settings },
    env,
  });
  await skipCheck(window);
  await window.click('nav button', 'API');
  await command(window, 'set_api', { settings: { is_on: true, port: 0, key: 'secret' } });
  return { window, url: await until('the API', () => window.attribute('#api-on', 'data-url')) };
}

test('Start opens an agent in a terminal, once its context is large enough', async (t) => {
  const [programs, folder] = [scratchFolder(), scratchFolder()];
  const script = (name, body) =>
    writeFileSync(path.join(programs, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  script('terminal', 'shift; exec "$@"');
  script(
    'claude',
    'echo "$ANTHROPIC_BASE_URL $ANTHROPIC_AUTH_TOKEN $CLAUDE_CODE_MAX_CONTEXT_TOKENS" > new; mv new started',
  );
  const env = { PATH: `${programs}:${process.env.PATH}`, SHELL: '/bin/false', TERMINAL: 'terminal' };
  const { window, url } = await serving(t, { 'ctx-size': 2048 }, env);

  await window.click(byId('launch-claude'));
  await window.waitFor(byId('failure'), 'Claude Code needs a context of 40,960 tokens');
  await window.waitFor(byId('failure'), 'Claude Code could not be started');
  await window.click(`${byId('failure')} ${byId('fix')}`);
  await until('the larger context', () =>
    command(window, 'prepare_agent', { agent: 'claude', name: '' }).then(
      () => true,
      () => false,
    ),
  );
  await waitUntilReady(window);
  await window.click(byId('launch-claude'));
  await answerFileDialog(window, folder, 'Choose the folder');
  await until('the agent', () => existsSync(path.join(folder, 'started')));
  assert.equal(readFileSync(path.join(folder, 'started'), 'utf8'), `${url} secret 40960\n`);
});

test('the view marks where a prompt parted from the last one, and checks the model for agents', async (t) => {
  const { window, url } = await serving(t, { 'ctx-size': 4096 });
  const rules = Array.from({ length: 80 }, (_, number) => `Rule ${number * 37} holds.`).join(' ');
  for (const time of ['<b>noon', 'midnight'])
    await fetch(`${url}/v1/chat/completions`, {
      method: 'POST',
      headers: { 'x-api-key': 'secret' },
      body: JSON.stringify({
        max_tokens: 1,
        messages: [{ role: 'user', content: `It is ${time}. ${rules}` }],
      }),
    });
  await window.waitFor(byId('divergence'), 'differs from an earlier one after 12 tokens');
  const marks = await window.texts(`${byId('divergence')} mark`);
  assert.deepEqual(
    marks.map((mark) => mark.split('.')[0]),
    ['<b>noon', 'midnight'],
  );

  await window.click(`main ${byId('agent-check')}`);
  await window.waitFor(byId('agent-verdict'), 'Not ready for agents');
  await window.waitFor('[data-step=call][data-outcome=failed]', 'The chat template is at fault.');
});
