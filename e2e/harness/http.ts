// A web server on loopback that serves byte ranges, counts what it sends, and can be told to misbehave.

import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";

/** Answers a request itself by returning true. `count` is the number of requests before it. */
export type Interference = (request: IncomingMessage, response: ServerResponse, count: number) => unknown;

export async function serveBytes(initial: Uint8Array) {
  const site = {
    url: "",
    bytes: initial,
    etag: createHash("md5").update(initial).digest("hex"),
    /** Response headers to leave out, as a browser does with those that CORS does not expose. */
    hidden: [] as string[],
    interfere: undefined as Interference | undefined,
    requests: [] as IncomingMessage[],
    sent: 0,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
  const server = createServer((request, response) => {
    if (site.interfere?.(request, response, site.requests.push(request) - 1)) return;
    if (!site.interfere) site.requests.push(request);
    const [, first, last] = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "") ?? [];
    if (request.method !== "GET" || first === undefined) return void response.writeHead(403).end();
    const part = site.bytes.subarray(Number(first), last ? Number(last) + 1 : undefined);
    if (part.length === 0) return void response.writeHead(416).end();
    const headers = {
      etag: `"${site.etag}"`,
      "content-length": part.length,
      "content-range": `bytes ${first}-${Number(first) + part.length - 1}/${site.bytes.length}`,
    };
    for (const name of site.hidden) delete headers[name];
    site.sent += part.length;
    response.writeHead(206, headers).end(part);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  site.url = `http://127.0.0.1:${server.address().port}/day.km`;
  return site;
}
