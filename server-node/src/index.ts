export { type DevCluster, type DevOptions, startDevCluster } from "./dev/cluster.ts";
export { type RunningServer, startServer } from "./server/index.ts";
export type { Address, ServerOptions, ServerSettings, Tls } from "./server/options.ts";
