import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fixture } from '../../scripts/lib/programs.js';
import { chunksOf } from '../../scripts/lib/serve.js';
import { built } from '../../scripts/lib/shell.js';
import { ENTER } from './driver.js';
import { open } from './harness.js';
import { freePort, until } from './processes.js';
import {
  CHECK_PATIENCE,
  REPLY,
  ask,
  byId,
  command,
  sendMessage,
  skipCheck,
  waitUntilReady,
} from './steps.js';

const tiny = (settings) => ({
  args: [fixture('tiny-llama')],
  settings: { 'ctx-size': 512, temp: 0, 'n-predict': 20, ...settings },
});

/** Gives a function that asks. */
async function turnOn(window) {
  const port = await freePort();
  await window.click('nav button', 'API');
  await window.type('#api-port', String(port));
  await assert.rejects(fetch(`http://127.0.0.1:${port}/health`));
  await window.click('#api-on');
  await window.waitFor('[aria-label="Client settings"]', `http://127.0.0.1:${port}/v1`);
  return (content, more, signal) =>
    fetch(`http://127.0.0.1:${port}/v1/chat/completions`, {
      method: 'POST',
      signal,
      body: JSON.stringify({ messages: [{ role: 'user', content }], max_tokens: 20, ...more }),
    });
}

test('the offer of a larger context moves none of the buttons below it when it arrives', async (t) => {
  const { window } = await open(t, { ...tiny(), size: '900x600' });
  await skipCheck(window);
  await turnOn(window);
  await window.click('nav button', 'Chat');
  await window.run(`window.tops = new Set();
    new MutationObserver(() => {
      const button = document.querySelector('${byId('launch-claude')}');
      if (button) tops.add(button.getBoundingClientRect().top);
    }).observe(document.body, { subtree: true, childList: true, characterData: true });`);
  await window.click('nav button', 'API');
  await window.waitFor(byId('largest-context'));
  assert.equal(await window.run('return tops.size'), 1);
});

test('the switch serves and logs, a long prompt brings a card, and it is on again after a restart', async (t) => {
  const { window, home } = await open(t, tiny({ 'memory-budget': 'CPU:1116' }));
  await skipCheck(window);
  const request = await turnOn(window);
  await window.waitFor(byId('largest-context'));
  assert.equal((await request('hi')).status, 200);
  await window.waitFor(`${byId('request')}[data-status="200"]`, 'tiny-llama');

  const long = 'a'.repeat(600);
  assert.equal((await request(long)).status, 400);
  await window.click(`${byId('failure')}[data-code=context-full] ${byId('fix')}`);
  await until('the larger context', async () => (await request(long)).ok);
  await window.close();

  const { window: again } = await open(t, { home });
  await until('the API', () =>
    request('hi').then(
      ({ ok }) => ok,
      () => false,
    ),
  );
  await again.click('nav button', 'API');
  await again.click('#api-on');
  await until('the port to close', () =>
    request('hi').then(
      () => false,
      () => true,
    ),
  );
});

test("the window's message goes before the requests that run and wait, and wakes a model that was idle", async (t) => {
  const { window } = await open(t, tiny({ 'ctx-size': 100_000, parallel: 1 }));
  await skipCheck(window);
  const request = await turnOn(window);
  const [first, second] = [new AbortController(), new AbortController()];
  const endless = { stream: true, max_tokens: 90_000, ignore_eos: true };
  await chunksOf(await request('one', endless, first.signal)).next();
  await request('two', endless, second.signal);
  await window.click('nav button', 'Chat');
  await sendMessage(window, 'mine');
  await window.waitFor(`${REPLY}[aria-busy=false]`, '20 tokens');
  [first, second].forEach((client) => client.abort());

  await command(window, 'set_idle_unload', { seconds: 2 });
  await window.waitFor(byId('engine-status'), 'Idle');
  await command(window, 'set_idle_unload', { seconds: null });
  assert.notEqual(await ask(window, 'again'), '');
  await waitUntilReady(window);
});

test('after wrong output requests are refused until the user serves anyway', async (t) => {
  const env = { LD_PRELOAD: built('examples/libengine_faults.so') };
  const { window } = await open(t, {
    ...tiny({ 'ctx-size': 768, 'ubatch-size': 256 }),
    args: [fixture('smol-135m')],
    env,
  });
  const request = await turnOn(window);
  assert.equal((await (await request('one two three '.repeat(100))).json()).error.code, 'wrong-output');
  await until('a card', () => window.attribute(byId('failure'), 'data-code'), CHECK_PATIENCE);
  assert.equal((await request('hi')).status, 500);
  await window.click(byId('serve-anyway'));
  await until('the override', async () => (await window.texts(byId('serve-anyway'))).length === 0);
  assert.equal((await request('hi')).status, 200);
});

test('what the view shows is in force, however it was entered', async (t) => {
  const { window } = await open(t);
  const [port, otherPort] = [await freePort(), await freePort()];
  const status = async (headers = {}, at = port) => {
    await window.waitFor('[aria-label=Access][aria-busy=false]');
    const answer = await fetch(`http://127.0.0.1:${at}/v1/models`, { headers }).catch(() => null);
    return answer?.status;
  };
  const shown = async (id) => (await window.texts(id))[0];
  const isOn = () => window.run('return document.querySelector("#api-on").checked');
  await window.click('nav button', 'API');
  await window.type('#api-port', String(port));
  await window.type('#api-key', 'not a key');
  await window.click('#api-on');
  await window.waitFor(byId('toast'), 'no spaces');
  assert.deepEqual([await status(), await isOn()], [undefined, false]);

  await window.click('button', 'Generate a key');
  await window.click('#api-on');
  const made = { 'x-api-key': await shown('#api-key') };
  assert.deepEqual([await status(), await status(made)], [401, 200]);

  const page = { 'x-api-key': 'typed', origin: 'http://localhost:3000' };
  await window.type('#api-key', 'typed');
  await window.type('#api-origins', page.origin);
  await window.type('#api-port', `${otherPort}${ENTER}`);
  assert.deepEqual(
    [await status(page), await status(made, otherPort), await status(page, otherPort)],
    [undefined, 401, 200],
  );

  for (const [field, text, cause] of [
    ['#api-host', 'nowhere', 'not an IP address'],
    ['#api-port', '70000', 'up to 65,535'],
    ['#api-key', 'not a key', 'no spaces'],
    ['#api-origins', '*', 'not an origin'],
  ]) {
    const before = await shown(field);
    await window.type(field, `${text}${ENTER}`);
    await window.waitFor('[aria-label=Access] [role=alert]', cause);
    assert.deepEqual([await shown(field), await status(page, otherPort)], [before, 200]);
  }
});
