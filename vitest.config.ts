import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["e2e/**/*.test.ts", "*/test/**/*.test.ts"],
    // The tests use the built packages, as users do.
    server: { deps: { external: [/\/dist\//] } },
    globalSetup: "e2e/harness/notices.ts",
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
  },
});
