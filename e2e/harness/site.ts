import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import sirv from "sirv";

/** The strictest policy under which the SDK runs: only the key servers and WebAssembly are added. */
export const STRICT_CSP =
  "default-src 'self'; connect-src 'self' ws://127.0.0.1:*; script-src 'self' 'wasm-unsafe-eval'";

export interface Site {
  url: string;
  /** Every request so far, with its `Range` header. */
  requests: { path: string; range?: string }[];
  close(): void;
}

/** Serves folders on loopback, laid over each other. `/blank` is an empty page. */
export async function serveSite(folders: string[], headers: Record<string, string> = {}): Promise<Site> {
  const requests: Site["requests"] = [];
  const layers = folders.map((folder) => sirv(folder, { dev: true, etag: true }));
  const server = createServer((request, response) => {
    requests.push({ path: request.url ?? "", range: request.headers.range });
    response.setHeaders(new Map(Object.entries(headers)));
    const serveFrom = (i: number): unknown =>
      layers[i] ? layers[i](request, response, () => void serveFrom(i + 1)) : response.writeHead(404).end();
    if (request.url === "/blank")
      response.writeHead(200, { "content-type": "text/html" }).end("<!doctype html>");
    else if (request.url === "/favicon.ico") response.writeHead(204).end();
    else serveFrom(0);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    close: () => server.close().closeAllConnections(),
  };
}
