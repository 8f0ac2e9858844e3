// The authorization server of a test's MCP server: discovery, registration, PKCE, and tokens that soon run out.

import { createHash, randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';

const issued = { code: '', challenge: '', access: '', refresh: '' };

/**
 * Answers the request itself, unless it is for the MCP server and has the token.
 * @param {import('node:http').IncomingMessage} request
 * @param {import('node:http').ServerResponse} response
 * @param {(line: string) => unknown} note
 */
export async function authorize(request, response, note) {
  const {
    origin,
    pathname,
    searchParams: query,
  } = new URL(request.url ?? '', `http://${request.headers.host}`);
  const answer = (/** @type {object} */ body, status = 200) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  if (pathname.startsWith('/.well-known/oauth-protected-resource')) {
    answer({ resource: `${origin}/mcp`, authorization_servers: [origin] });
  } else if (pathname === '/.well-known/oauth-authorization-server') {
    answer({
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      registration_endpoint: `${origin}/register`,
      response_types_supported: ['code'],
      code_challenge_methods_supported: ['S256'],
    });
  } else if (pathname === '/register') {
    answer({ ...JSON.parse(await text(request)), client_id: 'plimsoll' }, 201);
  } else if (pathname === '/authorize') {
    Object.assign(issued, { code: randomUUID(), challenge: query.get('code_challenge') });
    const back = new URLSearchParams({ code: issued.code, state: query.get('state') ?? '' });
    response.writeHead(302, { location: `${query.get('redirect_uri')}?${back}` }).end();
  } else if (pathname === '/token') {
    const form = new URLSearchParams(await text(request));
    const proof = createHash('sha256')
      .update(form.get('code_verifier') ?? '')
      .digest('base64url');
    const isRight =
      form.get('refresh_token') === issued.refresh ||
      (form.get('code') === issued.code && proof === issued.challenge);
    if (!isRight) return void answer({ error: 'invalid_grant' }, 400);
    note(form.get('grant_type') ?? '');
    Object.assign(issued, { access: randomUUID(), refresh: randomUUID() });
    // The first token has run out already. With even a second to live, the clock would decide when it is refreshed.
    const expires_in = form.has('code') ? 0 : 3600;
    answer({ access_token: issued.access, refresh_token: issued.refresh, token_type: 'Bearer', expires_in });
  } else if (pathname !== '/mcp') {
    answer({}, 404);
  } else if (request.headers.authorization === `Bearer ${issued.access}`) {
    return true;
  } else {
    const challenge = `Bearer resource_metadata="${origin}/.well-known/oauth-protected-resource"`;
    response.writeHead(401, { 'www-authenticate': challenge }).end();
  }
  return false;
}
