// The page's calls to its own backend, and the client that a grant gives it.

import { connect, type Keymoot, type Span } from "@keymoot/sdk";
import type { GrantReply, SessionReply } from "../backend/app.ts";

export interface Access {
  kms: Keymoot;
  /** The times that the grant lets it read, or `undefined` for all. Known once it has called a server. */
  windows?: Span[];
}

export async function fetchSession(): Promise<SessionReply | undefined> {
  const response = await fetch("/api/session");
  return response.ok ? response.json() : undefined;
}

/** A client whose grants are for a file that begins at `start`. It opens even while servers are down. */
export async function openAccess({ cluster }: SessionReply, start: number): Promise<Access> {
  const access: Access = {
    kms: await connect({
      cluster,
      lazy: true,
      async getGrant({ sessionKey }) {
        const { grant, windows } = await post<GrantReply>("/api/grant", { sessionKey, start });
        access.windows = windows;
        return grant;
      },
    }),
  };
  return access;
}

/** Resolves to the servers that are now stopped. */
export function setRunning(id: number, running: boolean): Promise<number[]> {
  return post("/api/server", { id, running });
}

async function post<Reply>(path: string, body: object): Promise<Reply> {
  const headers = { "content-type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.message);
  return reply;
}
