import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { type AddressInfo, createConnection, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type ClusterDescription, type ConnectOptions, connect, type Keymoot, type Kind } from "@keymoot/sdk";
import { wasm } from "@keymoot/sdk/internal";
import { type DevCluster, startDevCluster } from "@keymoot/server";

/** A cluster of real server processes, whose keys are named after their kinds, but for `default`. */
export class BenchCluster {
  readonly #closers: (() => unknown)[] = [];

  private constructor(
    readonly dir: string,
    public dev: DevCluster,
  ) {}

  static async run<T>(
    shape: { threshold?: number; servers?: number; kinds?: Kind[]; metrics?: string[] },
    use: (cluster: BenchCluster) => Promise<T>,
  ): Promise<T> {
    const dir = await mkdtemp(join(tmpdir(), "keymoot-bench-"));
    const cluster = new BenchCluster(dir, await startDevCluster({ ...shape, dir }));
    try {
      const { admin } = await cluster.connect();
      for (const kind of shape.kinds ?? []) await admin.createKey(kind, kind);
      return await use(cluster);
    } finally {
      for (const close of cluster.#closers) close();
      await cluster.dev.stop();
      await rm(dir, { recursive: true });
    }
  }

  get pids(): number[] {
    return this.dev.servers.map(({ pid }) => Number(pid));
  }

  get login(): { cluster: ClusterDescription; identity: string } {
    return { cluster: this.dev.cluster, identity: this.dev.admin };
  }

  /** By default on the caller's thread alone. */
  async connect(options: Partial<ConnectOptions> = {}): Promise<Keymoot> {
    const kms = await connect({ ...this.login, threads: 0, ...options });
    this.#closers.push(() => kms.close());
    return kms;
  }

  /** The cluster as seen through relays on loopback that add `roundTripMs`. */
  async delayed(roundTripMs: number): Promise<ClusterDescription> {
    const relay = (from: Socket, to: Socket): void => {
      from.setNoDelay().on("data", (chunk) => setTimeout(() => to.write(chunk), roundTripMs / 2));
      from.on("error", () => to.destroy()).on("close", () => to.destroy());
    };
    const servers = [];
    for (const server of this.dev.cluster.servers) {
      const listener = createServer((near) => {
        const far = createConnection(Number(new URL(server.url).port), "127.0.0.1");
        relay(near, far);
        relay(far, near);
      });
      await once(listener.listen(0, "127.0.0.1"), "listening");
      this.#closers.push(() => listener.close());
      servers.push({ ...server, url: `ws://127.0.0.1:${(listener.address() as AddressInfo).port}` });
    }
    return wasm.signCluster({ ...this.dev.cluster, servers }, wasm.Identity.parse(this.dev.admin));
  }
}
