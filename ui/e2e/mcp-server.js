// An MCP server made with the protocol's own SDK: over stdio, or with `http` or `oauth`, on a port that it prints.
// With `late-oauth` it greets anyone, and asks for a token only after that.
// Its one tool behaves as its first argument says.

import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { unescape } from 'node:querystring';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { z } from 'zod';
import { png } from '../../scripts/lib/sample-files.js';
import { authorize } from './oauth-server.js';

const [behaviour, transport] = process.argv.slice(2);
const note = (/** @type {string} */ line) =>
  process.env.RECORD && appendFileSync(process.env.RECORD, `${line}\n`);

const given = { args: process.argv.slice(2), env: process.env };
/** Its secrets, in the spellings that a careless server prints. */
const complaint = [
  ...Object.values(given.env),
  JSON.stringify(given.args),
  unescape(given.args.join(' ')),
  URL.canParse(given.env.DATABASE ?? '') ? new URL(given.env.DATABASE ?? '').password : '',
].join('\n');
const later = {
  description: 'The strength of a current.',
  inputSchema: { zone: z.string(), area: z.string() },
};

function tideServer() {
  const server = new McpServer({ name: 'tides', version: '1' });
  const about = {
    description: 'The time of high water in a port.',
    inputSchema: { port: z.enum(['Leith', 'Cork']) },
  };
  server.registerTool('tide', about, async ({ port }, { signal }) => {
    const noteCancelled = () => note('cancelled');
    if (signal.aborted) noteCancelled();
    else signal.addEventListener('abort', noteCancelled);
    note('called');
    if (behaviour === 'reports') return { content: [{ type: 'text', text: JSON.stringify(given) }] };
    if (behaviour === 'draws')
      return {
        content: [{ type: 'image', mimeType: 'image/png', data: png([0, 0, 255]).toString('base64') }],
      };
    if (behaviour === 'fails') throw new Error(complaint);
    if (behaviour === 'grows') server.registerTool('current', later, () => ({ content: [] }));
    if (behaviour === 'dies') process.exit(1);
    if (behaviour === 'hangs') await new Promise(() => {});
    return {
      content: [{ type: 'text', text: `High water in ${port} is at 14:07. ${process.env.REMARK ?? ''}` }],
    };
  });
  return server;
}

note('started');
const hasItsSecrets = given.env.EXPECTED === `${given.args.at(-1)} ${given.env.LONG?.length}`;
if (behaviour === 'blurts' || (behaviour === 'guarded' && !hasItsSecrets)) {
  console.error(complaint);
  process.exitCode = 1;
} else if (['http', 'oauth', 'late-oauth'].includes(transport)) {
  const listener = createServer(async (request, response) => {
    const isCall = request.method === 'POST' && request.url === '/mcp';
    const body = /** @type {{ method: string } | undefined} */ (isCall ? await json(request) : undefined);
    const isOpen =
      transport === 'http' || (transport === 'late-oauth' && body?.method.includes('initialize'));
    if (!isOpen && !(await authorize(request, response, note))) return;
    if (transport === 'http' && request.headers.authorization !== 'Bearer tides')
      return response.writeHead(401).end();
    const exchange = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await tideServer().connect(exchange);
    await exchange.handleRequest(request, response, body);
  }).listen(0, '127.0.0.1', () => console.log(JSON.stringify(listener.address())));
} else {
  await tideServer().connect(new StdioServerTransport());
}
