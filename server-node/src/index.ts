export { type DevCluster, type DevOptions, startDevCluster } from "./dev/cluster.ts";
export { type RunningServer, type ServerOptions, startServer } from "./server/index.ts";
