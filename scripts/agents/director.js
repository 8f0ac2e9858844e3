// Stands between an agent and the real server, and tells an untrained model what to say. It does so with the API's own
// means, a grammar or a tool whose arguments are constants, so every response is the server's own.

import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { text } from 'node:stream/consumers';

/**
 * @typedef {{ say: string } | { call: true } | { overflow: true }} Cue
 * @typedef {{ body: string, hasTool: boolean, cue: Cue, answer: string }} Exchange
 */

/**
 * It takes the server's place in the data folder, so that `plimsoll launch` finds it.
 * @param {{ url: string, home: string }} server
 * @param {{ tool: string, input: Record<string, unknown>, contextTokens: number }} errand
 * @param {(request: { body: string, hasTool: boolean }, earlier: Exchange[]) => Cue} direct
 */
export async function startDirector({ url, home }, { tool, input, contextTokens }, direct) {
  /** @type {Exchange[]} */
  const exchanges = [];
  const properties = Object.fromEntries(
    Object.entries(input).map(([name, value]) => [name, { const: value }]),
  );
  const schema = { type: 'object', properties, required: Object.keys(input), additionalProperties: false };

  /** @type {(route: string, body: string) => [Exchange, string]} */
  function cued(route, body) {
    const request = JSON.parse(body);
    const own = request.tools
      ?.map((/** @type {any} */ it) => it.function ?? it)
      .find((/** @type {any} */ it) => it.name === tool);
    const isAnthropic = route.includes('/messages');
    if (own) own[isAnthropic ? 'input_schema' : 'parameters'] = schema;
    const cue = direct({ body, hasTool: Boolean(own) }, exchanges);
    if ('say' in cue)
      Object.assign(request, {
        tool_choice: isAnthropic ? { type: 'none' } : 'none',
        grammar: `root ::= ${JSON.stringify(cue.say)}`,
      });
    if ('call' in cue)
      request.tool_choice = { type: isAnthropic ? 'tool' : 'function', name: tool, function: { name: tool } };
    if ('overflow' in cue)
      (request.messages ?? request.input).push({ role: 'user', content: 'x'.repeat(contextTokens) });
    const exchange = { body, hasTool: Boolean(own), cue, answer: '' };
    exchanges.push(exchange);
    return [exchange, JSON.stringify(request)];
  }

  const proxy = createServer(async (request, response) => {
    const [route, given] = [request.url ?? '', await text(request)];
    const [exchange, body] = /\/(messages|responses|completions)(\?|$)/.test(route)
      ? cued(route, given)
      : [undefined, given];
    const headers = { 'user-agent': request.headers['user-agent'] ?? '' };
    const answer = await fetch(url + route, { method: request.method, headers, body: body || undefined });
    response.writeHead(answer.status, { 'content-type': answer.headers.get('content-type') ?? '' });
    for await (const part of answer.body?.pipeThrough(new TextDecoderStream()) ?? []) {
      if (exchange) exchange.answer += part;
      response.write(part);
    }
    response.end();
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (proxy.address());
  const servers = path.join(home, 'servers');
  for (const id of readdirSync(servers)) writeFileSync(path.join(servers, id), `http://127.0.0.1:${port}`);
  return { exchanges, stop: () => proxy.close().closeAllConnections() };
}
