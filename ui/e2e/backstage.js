// Gives a window's commands and takes its events directly, for tests in which clicking is too slow.
// The app has one listener, so the page draws nothing new after this.

import { until } from './processes.js';

// Events can overtake each other on the way, so they are put in order. A subscription's first state ends
// the snapshot that it starts with. Changes are applied, so `chat` is the whole open chat, and `reply` the first
// of those being written, or null.
const SUBSCRIBE = `
  const { invoke, transformCallback } = window.__TAURI_INTERNALS__;
  const [latest, early] = [(window.latestEvents = {}), new Map()];
  const replies = new Map();
  const keep = (type, data) => (latest[type] = { data, at: Date.now() });
  function take({ type, data }) {
    if (type === 'chat-changed') {
      const chat = latest.chat.data;
      const messages = chat.messages.slice(0, data.length);
      for (const [place, row] of data.rows) messages[place] = row;
      return keep('chat', { ...chat, title: data.title, messages });
    }
    if (type === 'reply') replies.set(data.message, data);
    else if (type === 'reply-ended') replies.delete(data);
    else if (type === 'reply-grew') {
      const { text, reasoning } = replies.get(data.message);
      replies.set(data.message, { ...data, text: text + data.text, reasoning: reasoning + data.reasoning });
    } else return keep(type, data);
    keep('reply', [...replies.values()][0] ?? null);
  }
  keep('reply', null);
  let next = 0;
  return new Promise((resolve, reject) => {
    const id = transformCallback(({ index, message }) => {
      for (early.set(index, message); early.has(next); early.delete(next++)) {
        const event = early.get(next);
        if (event) take(event);
        if (event?.type === 'state') resolve(null);
      }
    });
    invoke('subscribe', { events: '__CHANNEL__:' + id }).catch(reject);
  });`;

const CALL = `return window.__TAURI_INTERNALS__.invoke('call', { command: arguments[0] })
  .then((answer) => ({ answer }), (failure) => ({ refusal: failure.message ?? String(failure) }))`;

export class Backstage {
  /** @param {import('./driver.js').Window} window */
  constructor(window) {
    this.window = window;
  }

  async call(name, args = {}) {
    const { answer, refusal } = await this.window.run(CALL, { name, args });
    if (refusal) throw new Error(`${name}: ${refusal}`);
    return answer;
  }

  /** After this, `latest` gives nothing older than the commands that were answered. */
  catchUp() {
    return this.window.run(SUBSCRIBE);
  }

  /** The last event of a type, as `data`, and the time `at` which the page got it. */
  latest(type) {
    return this.window.run('return window.latestEvents[arguments[0]]', type);
  }

  async waitFor(type, what, isIt) {
    const check = async () => {
      const event = await this.latest(type);
      return isIt(event.data) && event;
    };
    return (await until(what, check, { every: 20 })).data;
  }

  /** The messages of a chat, as they are stored. */
  async messagesOf(id) {
    await this.call('open_chat', { id });
    await this.catchUp();
    return (await this.latest('chat')).data.messages;
  }
}
