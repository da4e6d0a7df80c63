import { expect, onTestFinished, test, vi } from "vitest";
import { autoTrain, evaluatePolicy, linear, loadModel, type BestModel } from "steady-rl";
import { train, type Checkpoint } from "../../auto/run.js";
import Thermometer, { Dial, Panel } from "../support/auto-envs.js";
import { CueRecall } from "../support/cue-recall.js";

const MODULE = new URL("../support/auto-envs.js", import.meta.url);
const QUICK = { seed: 0, threads: 1, progressBar: false };

test.each([
  [Thermometer, "ppo"],
  [Dial, "sac"],
  [Panel, "ppo"],
])("it learns %o in the env's own units, within its steps", async (Task, recipe) => {
  const { model, report } = await autoTrain(() => new Task(), { ...QUICK, timesteps: 2000 });
  expect(report).toMatchObject({ recipe, stopReason: "timesteps" });
  expect(report.timesteps).toBeLessThanOrEqual(2000);
  expect(report.meanReward).toBeGreaterThan(4500);
  expect(report.diagnosis.random!.verdict).toBe("better");
  expect((await evaluatePolicy(model, new Task(), { seed: 1 })).meanReward).toBeGreaterThan(4500);
});

test("one seed gives one model, in one process or in two, and without memory that it does not need", async () => {
  const [alone, raced] = await Promise.all(
    [1, 2].map((threads) =>
      autoTrain({ module: MODULE }, { ...QUICK, threads, timesteps: 72_000 }),
    ),
  );
  const stages = raced.report.runs.map(({ recipe, stage }) => `${stage} ${recipe}`);
  expect(stages.slice(0, 4)).toEqual([
    "heat ppo",
    "heat ppo-far-sighted",
    "heat ppo-frames",
    "heat ppo-short-sighted",
  ]);
  expect(raced.report.config).toMatchObject({ frameStack: 1, policy: "MlpPolicy" });
  expect(raced.report.timesteps).toBeLessThanOrEqual(72_000);
  expect(raced.report.config).toEqual(alone.report.config);
  expect(raced.model.getParameters()).toEqual(alone.model.getParameters());
});

test("memory wins where the task needs it, and the target ends the race", async () => {
  const env = () => new CueRecall({ blanks: 1, cues: 4 });
  const { report } = await autoTrain(env, { ...QUICK, timesteps: 90_000, targetReward: 1 });
  expect(report).toMatchObject({ recipe: "ppo-frames", stopReason: "targetReward", meanReward: 1 });
  expect(report.timesteps).toBeLessThan(40_000);
  expect(report.text).toContain("model.agent()");
});

test("it returns the model that scored best, not the last", async () => {
  const bests: (number | undefined)[] = [];
  // Only the first evaluation is paid, so no later model can be as good.
  class PaysOnce extends Thermometer {
    override step(action: number) {
      return { ...super.step(action), reward: bests.length === 0 ? 1 : 0 };
    }
  }
  const { model, report } = await autoTrain(() => new Thermometer(), {
    ...{ ...QUICK, timesteps: 3000, evalEnv: () => new PaysOnce() },
    onProgress: ({ bestReward }) => void bests.push(bestReward),
  });
  expect(bests.length).toBeGreaterThan(2);
  expect(new Set(bests)).toEqual(new Set([5]));
  expect([model.numTimesteps, report.config.timesteps]).toEqual([256, 256]);
  // The report has the score of fresh episodes, not the one that it was chosen for.
  expect(report.meanReward).toBe(0);
});

test.each([1, 2])("a signal keeps the best model so far, with %i threads", async (threads) => {
  const stopper = new AbortController();
  let best: BestModel | undefined;
  const { model, report } = await autoTrain(
    { module: MODULE },
    {
      ...{ ...QUICK, threads, timesteps: 1e6, signal: stopper.signal },
      onNewBest(one) {
        best = one;
        stopper.abort();
      },
    },
  );
  expect(report.stopReason).toBe("signal");
  expect(report.timesteps).toBeLessThan(1e5);
  expect(model.getParameters()).toEqual((await loadModel(best!.bytes)).getParameters());
});

test("a budget of time ends it, also where no episode ever ends", async () => {
  const { report } = await autoTrain(() => new Thermometer({ length: Infinity }), {
    ...QUICK,
    seconds: 0.5,
  });
  expect(report).toMatchObject({ stopReason: "seconds", runs: [{ stage: "final" }] });
});

test("where scoring would take most of the time, a run only trains, and gives its last model", async () => {
  const [checkpoints, shared] = [
    [] as Checkpoint[],
    { nEnvs: 2, vecEnv: "dummy", seed: 0 } as const,
  ];
  await train(
    {
      env: { source: () => new Thermometer() },
      settings: {
        ...shared,
        algo: "ppo",
        policy: "MlpPolicy",
        frameStack: 1,
        nSteps: 32,
        learningRate: linear(1e-3, 0),
        scheduleTimesteps: 256,
      },
      scoring: {
        ...shared,
        env: { source: () => new Thermometer({ failsAt: 1 }) },
        stepLimit: 5,
        seconds: 600,
      },
      ...{ threads: 1, timesteps: 256, deadline: Date.now() + 1000 * 1000, targetReward: Infinity },
    },
    (checkpoint) => checkpoints.push(checkpoint),
  );
  expect(checkpoints).toMatchObject([
    { timesteps: 256, meanReward: -Infinity, bytes: expect.any(Uint8Array) },
  ]);
});

test.each([
  [1500, false],
  [Infinity, true],
])("of episodes of %d steps, it warns that none ends: %s", async (length, warns) => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const stopper = new AbortController();
  await autoTrain(() => new Thermometer({ length }), {
    ...{ ...QUICK, timesteps: 120_000, signal: stopper.signal },
    onNewBest: () => stopper.abort(),
  });
  expect(String(warn.mock.calls).includes("No episode ended")).toBe(warns);
});

test("a few steps are not spread over more envs than they can serve", async () => {
  const { report } = await autoTrain(() => new Thermometer(), { ...QUICK, timesteps: 10 });
  expect(report.timesteps).toBe(8);
});

test.each([1, 2])("an env's error ends it, with %i threads", async (threads) => {
  const evalEnv = { module: MODULE, options: { failsAt: 3 } };
  await expect(
    autoTrain({ module: MODULE }, { ...QUICK, threads, evalEnv, timesteps: 72_000 }),
  ).rejects.toMatchObject({
    name: "EnvError",
    message: expect.stringContaining("The sensor broke."),
  });
});

test("it refuses an env with a mistake, an env that it cannot copy, and no budget", async () => {
  class TooHot extends Thermometer {
    override observe() {
      return [400];
    }
  }
  const budget = { ...QUICK, timesteps: 1000 };
  await expect(autoTrain(() => new TooHot(), budget)).rejects.toThrow("checkEnv found");
  await expect(autoTrain(new Thermometer() as never, budget)).rejects.toThrow("() => new MyEnv()");
  await expect(autoTrain("CartPole-v1", {})).rejects.toThrow("needs to know when to stop");
  await expect(autoTrain("CartPole-v1", { second: 5 } as never)).rejects.toThrow(
    'Did you mean "seconds"',
  );
});
