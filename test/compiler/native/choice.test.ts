import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Worker } from "node:worker_threads";
import { describe, expect, test, vi } from "vitest";
import { PPO2, loadModel } from "steady-rl";
import { createEngine } from "../../../compiler/create-engine.js";
import { supportedLanes } from "../../../compiler/targets/x86/features.js";
import { readCheckpoint } from "../../../lib/storage/index.js";
import { cli } from "../../support/cli.js";
import { NATIVE_TARGETS } from "../../support/engines.js";
import { TINY } from "../../support/tasks.js";

const env = "CartPole-v1";
const trained = (options) => new PPO2("MlpPolicy", env, { ...TINY, seed: 0, ...options }).learn(16);
const engineOf = async (model) => (await readCheckpoint(await model.serialize())).engine.name;
const nativeFinding = async () =>
  JSON.parse((await cli(".", "doctor --json")).stdout).find(({ subject }) => subject === "native");

describe.runIf(NATIVE_TARGETS.length > 0)("where machine code can run", () => {
  test('"auto" takes it, and doctor says so', async () => {
    expect(await engineOf(await trained())).toBe("native");
    expect((await nativeFinding()).found).toMatch(/^AVX.*"auto" takes it/);
  });

  test("AVX2 trains the same weights as the best that the processor has", async () => {
    const best = await trained();
    vi.stubEnv("STEADY_RL_NATIVE", "avx2");
    expect((await nativeFinding()).found).toMatch(/^AVX2/);
    expect((await trained()).getParameters()).toEqual(best.getParameters());
  });

  test("a run that began on wasm stays there, until another engine is asked for", async () => {
    vi.stubEnv("STEADY_RL_NATIVE", "none");
    const first = await trained();
    const saved = await first.serialize();
    await first.learn(16);
    vi.unstubAllEnvs();
    const resumed = await (await loadModel(saved, { env, engine: "auto" })).learn(16);
    expect(await engineOf(resumed)).toBe("wasm");
    expect(resumed.getParameters()).toEqual(first.getParameters());
    const moved = await loadModel(saved, { env, engine: "native" });
    expect(await engineOf(await moved.learn(16))).toBe("native");
  });

  test.each(["auto", "native"])("a run of %s goes on where it cannot", async (engine) => {
    const saved = await (await trained({ engine })).serialize();
    vi.stubEnv("STEADY_RL_NATIVE", "none");
    expect(await engineOf(await (await loadModel(saved, { env })).learn(16))).toBe("wasm");
  });

  test.runIf(process.platform === "linux")(
    "its pages cannot be written, and go with the engine",
    () => {
      const anonymousCode = () =>
        readFileSync("/proc/self/maps", "utf8").match(/^\S+ r-xp 0+ 00:00 0 *$/gm) ?? [];
      const bytes = () =>
        anonymousCode().reduce((sum, line) => {
          const [start, end] = line.split(/[- ]/, 2).map((hex) => parseInt(hex, 16));
          return sum + end - start;
        }, 0);
      const engine = createEngine("native");
      const x = engine.slot([3]);
      for (let i = 0; i < 200; i++) engine.compile([x], [x], ([value]) => [value.add(i)]);
      const held = bytes();
      engine.dispose();
      expect(held - bytes()).toBeGreaterThanOrEqual(200 * 4096);
    },
  );
});

test("where it is turned off, asking for it and doctor both say why", async () => {
  vi.stubEnv("STEADY_RL_NATIVE", "none");
  await expect(trained({ engine: "native" })).rejects.toThrow("STEADY_RL_NATIVE turns it off");
  expect((await nativeFinding()).found).toMatch(/takes wasm. STEADY_RL_NATIVE turns it off/);
  vi.stubEnv("STEADY_RL_NATIVE", "sse");
  await expect(trained()).rejects.toThrow(/"sse", but must be "avx2" or "none"/);
});

// The answers come in order: the highest leaf, leaf 1's ECX, leaf 7's EBX and XCR0.
test.each([
  ["everything", [13, -1, -1, 0xe7], 16],
  ["a system that does not save AVX-512's registers", [13, -1, -1, 0x07], 8],
  ["AVX-512 without byte operations", [13, -1, ~(1 << 30), 0xe7], 8],
  ["a system that does not save AVX's registers", [13, -1, -1, 0x03], 0],
  ["no AVX2", [13, -1, ~(1 << 5), 0xe7], 0],
  ["no FMA", [13, ~(1 << 12)], 0],
  ["no XSAVE, where XGETBV would crash", [13, ~(1 << 27)], 0],
  ["no leaf 7", [5], 0],
])("with %s, vectors have the right length", (_, answers, lanes) => {
  expect(supportedLanes(() => answers.shift() ?? expect.unreachable())).toBe(lanes);
});

test.runIf(process.platform === "linux")("a limit on address space is named", () => {
  const script = `import { PPO2 } from "steady-rl";
    try {
      (await new PPO2("MlpPolicy", "CartPole-v1", { nSteps: 64 }).learn(1)).predict([0, 0, 0, 0]);
      console.log("predicted");
    } catch (error) {
      console.log(error.name, error.message);
    }`;
  const limited = (...flags) => {
    const node = [process.execPath, ...flags, "--input-type=module", "-e", script];
    return spawnSync("sh", [
      "-c",
      'ulimit -v 16000000 && exec "$@"',
      "sh",
      ...node,
    ]).stdout.toString();
  };
  expect(limited()).toMatch(/^EngineError .*address space.*ulimit -v.*--disable-wasm-trap-handler/);
  expect(limited("--disable-wasm-trap-handler")).toBe("predicted\n");
});

test("a thread of the user's own predicts without the addon, whose loading must not be cut short", async () => {
  const script = `const { parentPort, workerData } = require("node:worker_threads");
    import("steady-rl").then(({ PPO2 }) => {
      new PPO2("MlpPolicy", "CartPole-v1", workerData).predict([0, 0, 0, 0]);
      parentPort.postMessage(require.resolve("koffi") in require.cache);
    });`;
  const loadsAddon = async (workerData) =>
    (await once(new Worker(script, { eval: true, workerData, execArgv: [] }), "message"))[0];
  expect(await loadsAddon({})).toBe(false);
  if (NATIVE_TARGETS.length > 0) expect(await loadsAddon({ engine: "native" })).toBe(true);
});
