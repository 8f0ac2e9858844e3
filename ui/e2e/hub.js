// A model hub on the loopback interface, with one repository.

import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';

export const REPOSITORY = 'maker/tiny-GGUF';

/**
 * `files` are buffers by name. Each entry of `hub.faults` spoils one download: `drop` and `stall` send a
 * third of the file, and `[status, headers]` is sent in its place. `hub.listingFaults` and `hub.searchFaults`
 * are sent in place of listings and of results.
 * With a `token`, the files are gated. A change to `files` is a change to the repository.
 */
export async function startHub(t, files, token) {
  const hub = { faults: [], listingFaults: [], searchFaults: [], downloadsFrom: [] };
  const tree = () =>
    Object.entries(files).map(([path, bytes]) => ({
      type: 'file',
      path,
      size: bytes.length,
      lfs: { oid: createHash('sha256').update(bytes).digest('hex') },
    }));
  const server = createServer(({ url, headers }, response) => {
    const json = (body) =>
      response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (url.startsWith('/api/models?'))
      return hub.searchFaults.length > 0
        ? response.writeHead(...hub.searchFaults.shift()).end()
        : json([{ id: REPOSITORY, downloads: 1234, likes: 5 }]);
    if (url.includes('/revision/'))
      return hub.listingFaults.length > 0
        ? response.writeHead(...hub.listingFaults.shift()).end()
        : json({ sha: 'abc' });
    if (url.includes('/tree/abc')) return json(tree());
    if (token && headers.authorization !== `Bearer ${token}`)
      return response.writeHead(401, { 'x-error-code': 'GatedRepo' }).end();

    const [, first = 0, last] = /(\d+)-(\d*)/.exec(headers.range ?? '') ?? [];
    // A small file is asked for whole, so a range at its start is for its header.
    const isHeader = first === '0';
    if (!isHeader) hub.downloadsFrom.push(Number(first));
    const fault = isHeader ? undefined : hub.faults.shift();
    if (Array.isArray(fault)) return response.writeHead(...fault).end();
    const bytes = files[url.split('/resolve/abc/')[1]];
    const body = bytes.subarray(Number(first), last ? Number(last) + 1 : undefined);
    const range = `bytes ${first}-${Number(first) + body.length - 1}/${bytes.length}`;
    response.writeHead(headers.range ? 206 : 200, { 'content-length': body.length, 'content-range': range });
    if (!fault) return response.end(body);
    response.write(
      body.subarray(0, Math.floor(bytes.length / 3)),
      () => fault === 'drop' && response.socket.end(),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return Object.assign(hub, { endpoint: `http://127.0.0.1:${server.address().port}` });
}
