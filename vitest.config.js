import { readFileSync, readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path) => fileURLToPath(new URL(path, import.meta.url));
const project = (name, test) => ({ extends: true, test: { name, ...test } });

/** Test files that take their engine from test/support/engines.ts, and so can run on webgpu too. */
const ON_EACH_ENGINE = readdirSync(source("test"), { recursive: true })
  .map((file) => `test/${file.replaceAll("\\", "/")}`)
  .filter((file) => file.endsWith(".test.ts") && !/\/(interop|learning|cpu|native)\//.test(file))
  .filter((file) =>
    /\b(ENGINES|COMPILED|expectEnginesToAgree)\b/.test(readFileSync(source(file), "utf8")),
  );

/** Loading and warming the library up takes longer than most files' tests, so they share a process. */
const SHARED = { isolate: false, restoreMocks: true, unstubEnvs: true };

export default defineConfig({
  resolve: {
    alias: [
      { find: /^steady-rl$/, replacement: source("entries/index.ts") },
      { find: /^steady-rl\/runtime$/, replacement: source("runtime/index.ts") },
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
        ...SHARED,
        include: ["test/**/*.test.ts"],
        exclude: ["test/learning/**", "test/interop/**", "test/examples/**"],
      }),
      project("learning", {
        ...SHARED,
        include: ["test/learning/**/*.test.ts"],
        testTimeout: 600_000,
      }),
      project("examples", { include: ["test/examples/*.test.ts"] }),
      project("interop", {
        include: ["test/interop/**/*.test.ts", "test/lib/support.test.ts"],
        env: { STEADY_RL_TEST_WORKERS: "1" },
        exclude: ["test/interop/webgpu/**"],
        testTimeout: 600_000,
      }),
      project("webgpu", {
        include: ["test/interop/webgpu/*.test.ts", ...ON_EACH_ENGINE],
        env: { STEADY_RL_TEST_ENGINE: "webgpu" },
        testTimeout: 600_000,
      }),
    ],
  },
});
