import { type ClusterInput, KeymootError } from "@keymoot/sdk";

export const LOG_LEVELS = ["error", "warn", "info", "debug"] as const;

export interface Address {
  host: string;
  port: number;
}

/** A certificate chain and its private key, in PEM. */
export interface Tls {
  cert: string;
  key: string;
}

export type ServerOptions = ServerSettings &
  (
    | {
        /** Where the SQLite database is. */
        folder: string;
      }
    | {
        /** The URL of a PostgreSQL database. Any number of replicas of one server may share it. */
        postgres: string;
      }
  );

export interface ServerSettings {
  cluster: ClusterInput;
  /** The text of the server's identity file. It also encrypts the shares, so keep it apart from the database. */
  identity: string;
  /** By default, the host and port of the server's URL in the cluster description. */
  listen?: Address;
  tls?: Tls;
  /** Where to serve `/metrics`. By default, nowhere. */
  metrics?: Address;
  /** `info` by default. */
  log?: (typeof LOG_LEVELS)[number];
  shutdown?: {
    /** How long `close` goes on serving while `/ready` fails, for a load balancer to notice. 0 by default. */
    noticeMs?: number;
    /** How long it then waits for calls in progress. 30 s by default. */
    patienceMs?: number;
  };
}

/** Where a server listens when nothing stands between it and its URL. */
export function addressOf(url: string, hasTls: boolean): Address {
  const { protocol, hostname, port } = new URL(url);
  if ((protocol === "wss:") !== hasTls) {
    const need = hasTls ? "has no TLS, so drop the certificate" : "needs a TLS certificate";
    throw new KeymootError(
      "INVALID_INPUT",
      `${url} ${need}; if it is a proxy's, give the address to listen on`,
    );
  }
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || (hasTls ? 443 : 80)) };
}

/** From `HOST:PORT`. */
export function parseAddress(text: string): Address | undefined {
  const [, host, port] = /^\[?([^/\s]+?)\]?:(\d{1,5})$/.exec(text) ?? [];
  return host === undefined || Number(port) > 65_535 ? undefined : { host, port: Number(port) };
}
