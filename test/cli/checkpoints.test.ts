import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadModel } from "steady-rl";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { BaseModel } from "../../lib/model/base-model.js";
import { runCommand } from "../support/run-command.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const LIBRARY = new URL("../../dist/vec-env/index.js", import.meta.url);

/** A run whose every step takes a second by the fake clock, and whose env can be made to throw. */
function slowRun(flags: string, body = "") {
  const root = temporaryFolder();
  const source = `import { Box, CartPole } from "${LIBRARY}";
    export default class extends CartPole {
      ${body}
      step(action) {
        globalThis.onEnvStep();
        return { ...super.step(action), ...this.seen };
      }
    }`;
  writeFileSync(join(root, "env.mjs"), source);
  const out = join(root, "run");
  return {
    out,
    train: () => runCommand(`train --env ${root}/env.mjs --net-arch 4 --out ${out} ${flags}`),
    resume: (more = "") => runCommand(`train --resume --out ${out}${more}`),
    saved: () => readdirSync(join(out, "checkpoints")).sort(),
    model: () => loadModel(join(out, "model.zip")),
  };
}

/** Makes each save take this long, and counts the time that checkpoints took. */
function slowSaves(withBuffer: number, without: number) {
  const { save } = BaseModel.prototype;
  const spent = { ms: 0 };
  vi.spyOn(BaseModel.prototype, "save").mockImplementation(function (path, options) {
    const ms = options?.replayBuffer === false ? without : withBuffer;
    if (String(path).endsWith("_steps.zip")) spent.ms += ms;
    vi.advanceTimersByTime(ms);
    return save.call(this, path, options);
  });
  return spent;
}

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "performance"] });
  vi.stubGlobal("onEnvStep", () => vi.advanceTimersByTime(1000));
});
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

test("by default a checkpoint is kept every 10 s, from which a killed run resumes exactly", async () => {
  const run = slowRun("--algo a2c --timesteps 35");
  await run.train();
  expect(run.saved()).toEqual([10, 20, 30].map((step) => `model_${step}_steps.zip`));
  const whole = (await run.model()).getParameters();
  rmSync(join(run.out, "model.zip"));
  const { stdout, stderr } = await run.resume();
  expect(stdout).toContain("from step 30");
  expect(stderr).not.toContain("not exact");
  expect((await run.model()).getParameters()).toEqual(whole);
});

test("a slow save is made less often", async () => {
  slowSaves(200, 200);
  const run = slowRun("--algo a2c --timesteps 115");
  await run.train();
  // 250 times 0.2 s apart, and the clock is looked at each second.
  const steps = run.saved().map((name) => Number(name.split("_")[1]));
  expect(steps.sort((a, b) => a - b)).toEqual([10, 61, 112]);
});

test("with a large replay buffer the weights stay recent, in under 1% of the time", async () => {
  const spent = slowSaves(1000, 100);
  const run = slowRun("--algo dqn --timesteps 400 --learning-starts 390 --batch-size 2");
  await run.train();
  expect(spent.ms).toBeLessThan(0.01 * 400_000);
  const [first, last, weights] = run.saved().map((name) => Number(name.split("_")[1]));
  // 250 s apart, of which the weights' saves took one.
  expect([first, last]).toEqual([10, 259]);
  expect(400 - weights).toBeLessThan(27);

  rmSync(join(run.out, "model.zip"));
  const { stdout, stderr } = await run.resume();
  expect(stdout).toContain(`from step ${weights}`);
  expect(stderr).toMatch(/not exact, since the replay buffer .* is that of step 259/);
  expect((await run.model()).replayBuffer.size).toBe(259 + 400 - weights);
});

test("a buffer that fills too fast to be saved does not put off the first checkpoint", async () => {
  // 1 MB a second, which would take 0.5% of the time to write at 200 MB/s.
  const wide = `observationSpace = new Box({ low: 0, high: 1, shape: [250_000] });
    seen = { observation: new Float32Array(250_000) };
    reset(options) { return { ...super.reset(options), ...this.seen }; }`;
  const flags = "--net-arch 1 --buffer-size 20 --learning-starts 20 --batch-size 1 --train-freq 1";
  const run = slowRun(`--algo dqn --timesteps 12 ${flags}`, wide);
  await run.train();
  expect(run.saved()).toEqual(["weights_10_steps.zip"]);
});

test("a resume from the model that was saved at an env's fault says that it is not exact", async () => {
  let steps = 0;
  vi.stubGlobal("onEnvStep", () => {
    if (++steps === 13) throw new Error("boom");
  });
  const run = slowRun("--algo a2c --timesteps 20 --save-freq 5");
  await expect(run.train()).rejects.toThrow("boom");
  const { stdout, stderr } = await run.resume();
  expect(stdout).toContain("from step 12");
  expect(stderr).toMatch(/warning: The resume from .*model\.zip is not exact/);
});
