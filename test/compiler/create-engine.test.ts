import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { PPO2 } from "steady-rl";
import { startEngine } from "../../compiler/create-engine.js";
import * as device from "../../compiler/engines/webgpu/device.js";
import * as probe from "../../compiler/engines/webgpu/probe.js";
import { estimateWorkload } from "../../lib/model/workload.js";
import { cli } from "../support/cli.js";
import { CPU_ENGINES } from "../support/engines.js";
import { TINY } from "../support/tasks.js";
import { startNode } from "../support/vec-envs.js";

const requestAdapter = vi.fn();
const findGpu = () => device.fastestGpuOf({ requestAdapter });
let hasRealGpu;

const LARGE = { workload: { perGradientStep: 1e10, perEnvStep: 1e10 } };

function offer(info) {
  const requestDevice = vi.fn().mockRejectedValue(new Error("it is busy"));
  requestAdapter.mockResolvedValue({ info, limits: {}, requestDevice });
  return requestDevice;
}

beforeEach(() => {
  requestAdapter.mockReset().mockResolvedValue(null);
  vi.spyOn(device, "findGpu").mockImplementation(findGpu);
  hasRealGpu = vi.spyOn(probe, "hasRealGpu").mockResolvedValue(false);
});
afterEach(() => void vi.restoreAllMocks());

describe('"auto"', () => {
  test("looks for a GPU only for a large model, and trains without one", async () => {
    await new PPO2("MlpPolicy", "CartPole-v1").learn(1);
    expect(hasRealGpu).not.toHaveBeenCalled();
    const large = { nSteps: 64, policyKwargs: { netArch: [1024, 1024], orthoInit: false } };
    await new PPO2("MlpPolicy", "CartPole-v1", large).learn(1);
    expect(hasRealGpu).toHaveBeenCalledOnce();
    expect(requestAdapter).not.toHaveBeenCalled();
  });

  test("prints nothing while it looks", async () => {
    const script = `import { SAC } from "steady-rl"; await new SAC("MlpPolicy", "Pendulum-v1").learn(1);`;
    const { ended } = startNode(["--input-type=module", "-e", script], {
      VK_ICD_FILENAMES: "none",
    });
    expect(await ended).toMatchObject({ code: 0, stdout: "", stderr: "" });
  });

  test.each([
    { vendor: "acme", isFallbackAdapter: true },
    { vendor: "google", architecture: "swiftshader" },
    { vendor: "mesa", device: "llvmpipe-llvm-15" },
    { vendor: "microsoft", description: "Microsoft Basic Render Driver" },
  ])("knows the software GPU of $vendor", async (info) => {
    offer(info);
    expect((await findGpu()).isSoftware).toBe(true);
  });

  test("falls back where a real GPU cannot be opened, which asking for it reports", async () => {
    const requestDevice = offer({ vendor: "acme", device: "x1" });
    expect((await findGpu()).isSoftware).toBe(false);
    hasRealGpu.mockResolvedValue(true);
    expect((await startEngine("auto", LARGE)).name).toBe(CPU_ENGINES[0]);
    expect(requestDevice).toHaveBeenCalledOnce();
    await expect(startEngine("webgpu")).rejects.toThrow("acme x1 cannot be opened: it is busy");
  });

  test.each([
    // 6 operations for each of 100 weights, so 600 for a row; 4 envs.
    [{ nSteps: 5 }, 600 * 20, 600 * 4],
    [{ nSteps: 128, nEpochs: 10, batchSize: 64 }, 600 * 64, 600 * 4 * 10],
    [{ batchSize: 32, trainFreq: 8, gradientSteps: 2 }, 600 * 32, (600 * 32) / 4],
    [{ batchSize: 32, trainFreq: 8, gradientSteps: -1 }, 600 * 32, 600 * 32 * 4],
    [{ batchSize: 32, trainFreq: [2, "step"] }, 600 * 32, (600 * 32) / 2],
    // 4 envs end 2 episodes of 200 steps every 100 steps.
    [{ batchSize: 32, trainFreq: [2, "episode"], gradientSteps: 50 }, 600 * 32, (600 * 32) / 2],
  ])("estimates the work of %o", (options, perGradientStep, perEnvStep) => {
    expect(estimateWorkload([{ shape: [10, 10] }], options, 4)).toEqual({
      perGradientStep,
      perEnvStep,
    });
  });
});

describe("an engine that is missing", () => {
  test.each([
    ["webgpu", /found no GPU. Install its driver/],
    ["tfjs-node-gpu", /npm install @tensorflow\/tfjs-node-gpu/],
  ])("%s says what to install, and the model can go on without it", async (engine, message) => {
    const model = new PPO2("MlpPolicy", "CartPole-v1", { ...TINY, engine });
    await expect(model.learn(8)).rejects.toThrow(message);
    model.setOptions({ engine: "wasm" });
    expect((await model.learn(8)).numTimesteps).toBe(8);
  });

  test("does not keep a model that was saved with it from training", async () => {
    const model = new PPO2("MlpPolicy", "CartPole-v1", { ...TINY, engine: "tfjs-node-gpu" });
    const loaded = await PPO2.load(await model.serialize(), { env: "CartPole-v1" });
    expect(loaded.options.engine).toBe("auto");
    expect((await loaded.learn(8)).numTimesteps).toBe(8);
  });
});

test("doctor reports a wrong STEADY_RL_BLAS among its findings", async () => {
  vi.stubEnv("STEADY_RL_BLAS", "no-such-library");
  const { status, stdout } = await cli(".", "doctor --json").finally(() => vi.unstubAllEnvs());
  expect(status).toBe(0);
  expect(JSON.parse(stdout)).toContainEqual({
    subject: "blas",
    found: "not usable",
    advice: expect.stringContaining("no-such-library"),
  });
});
