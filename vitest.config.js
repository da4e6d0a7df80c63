import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path) => fileURLToPath(new URL(path, import.meta.url));
const project = (name, test) => ({ extends: true, test: { name, ...test } });

export default defineConfig({
  resolve: {
    alias: [
      { find: /^steady-rl$/, replacement: source("lib/index.ts") },
      { find: /^steady-rl\/vec-env$/, replacement: source("vec-env/index.ts") },
    ],
  },
  test: {
    // Limits only catch hangs: speed belongs in the benchmarks.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: "100%",
    projects: [
      project("unit", {
        include: ["test/**/*.test.ts"],
        exclude: ["test/learning/**", "test/interop/**"],
      }),
      project("learning", { include: ["test/learning/**/*.test.ts"], testTimeout: 600_000 }),
      project("interop", { include: ["test/interop/**/*.test.ts"], testTimeout: 600_000 }),
    ],
  },
});
