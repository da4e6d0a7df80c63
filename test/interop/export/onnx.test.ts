import { A2C, Batch, exportBytes, loadModel } from "steady-rl";
import { beforeAll, describe, expect, test } from "vitest";
import { CASES, MORE_CASES, makeModel, record } from "../../support/export/cases.js";
import { expectSameActions } from "../../support/export/same-actions.js";
import { rescaled } from "../../support/thruster.js";
import { runOnnx } from "./run-onnx.js";

const ALL = { ...CASES, ...MORE_CASES };
const DRAWS = 4000;
const OBSERVATION = [0.05, -0.1, 0.1];

const models = {};
const recordings = {};
let resultOf;

const portNames = (stem, { leaves }) => leaves.map(({ path }) => (path ? `${stem}.${path}` : stem));
const repeated = (row) => new Array(DRAWS).fill(row).flat();
const mean = (values) => values.reduce((sum, x) => sum + x) / values.length;

beforeAll(async () => {
  const jobs = {};
  const add = async (name, model, options, steps) => {
    jobs[name] = { bytes: await exportBytes(model, { format: "onnx", ...options }), steps };
  };
  for (const [name, spec] of Object.entries(ALL)) {
    // Through a file, so that the custom policy's code is gone.
    const trained = await makeModel(spec, { trains: true });
    const model = (models[name] = await loadModel(await trained.serialize()));
    for (const nEnvs of [1, 3]) {
      const recording = await record(trained, spec, { nEnvs, steps: 12 });
      const steps = recording.steps.map(({ observations, starts, masks }) => {
        const leaves = portNames("observation", spec.observationSpace);
        const inputs = Object.fromEntries(leaves.map((port, leaf) => [port, observations[leaf]]));
        return { rows: nEnvs, starts, inputs: { ...inputs, actionMask: masks } };
      });
      recordings[`${name} ${nEnvs}`] = recording;
      await add(`${name} ${nEnvs}`, model, {}, steps);
      if (nEnvs > 1)
        await add(`${name} with options`, model, { stochastic: true, details: true }, steps);
    }
  }

  const draw = (name, inputs, options) => {
    const rows = Object.entries(inputs).map(([port, row]) => [port, repeated(row)]);
    const step = { rows: DRAWS, inputs: Object.fromEntries(rows) };
    return add(`draws of ${name}`, models[name], { stochastic: true, ...options }, [step]);
  };
  await draw(
    "mlp",
    { observation: [0, ...OBSERVATION], actionMask: [1, 0, 1] },
    { masked: true, details: true },
  );
  await draw("dqn", { observation: [4] });
  await draw("sac", { observation: OBSERVATION });
  resultOf = runOnnx(jobs);
});

describe.each(Object.entries(ALL))("%s", (name, { actionSpace }) => {
  const actionsOf = (job) =>
    resultOf(job).steps.map((outputs) =>
      portNames("action", actionSpace).map((port) => outputs[port]),
    );

  test.each([1, 3])("gives the trained model's actions for %d envs", (nEnvs) => {
    expectSameActions(actionsOf(`${name} ${nEnvs}`), recordings[`${name} ${nEnvs}`]);
  });

  test("samples actions within the space, and gives details", () => {
    for (const columns of actionsOf(`${name} with options`)) {
      expect(actionSpace.contains(actionSpace.read(typed(columns, actionSpace), 2))).toBe(true);
    }
    const ports = Object.keys(resultOf(`${name} with options`).outputs);
    expect(ports.filter((port) => /^(probabilities|mean|qValues)$/.test(port))).not.toEqual([]);
  });
});

function typed(columns, space) {
  const batch = new Batch(space, 3);
  columns.forEach((values, leaf) => batch.columns[leaf].set(values));
  return batch.columns;
}

test("ports have the spaces' shapes and a batch of any size, and the action comes first", () => {
  expect(resultOf("lstm with masks, normalised then stacked 1").inputs).toEqual({
    observation: ["tensor(float)", "batch", 3],
    frames: ["tensor(float)", "batch", 9],
    actionMask: ["tensor(bool)", "batch", 8],
    state: ["tensor(float)", "batch", 16],
  });
  expect(Object.entries(resultOf("cnn on stacked frames 1").outputs)).toEqual([
    ["action", ["tensor(float)", "batch", 2]],
    ["nextFrames", ["tensor(uint8)", "batch", 36, 36, 3]],
  ]);
  expect(resultOf("dqn 1")).toMatchObject({
    inputs: { observation: ["tensor(int64)", "batch"] },
    outputs: { action: ["tensor(int64)", "batch"] },
  });
  expect(resultOf("gsde with options").inputs.noise).toEqual(["tensor(float)", "batch", 24]);
});

describe("samples follow the model's distribution", () => {
  // Four standard errors of a share, or of a mean of values with a deviation of a half.
  const near = (given, wanted) =>
    expect(Math.abs(given - wanted)).toBeLessThan(2 / Math.sqrt(DRAWS));

  test("of choices, under a mask", () => {
    const [{ action, probabilities, value }] = resultOf("draws of mlp").steps;
    const wanted = models.mlp.inspect([0, ...OBSERVATION], { actionMask: [1, 0, 1] });
    expect(action).not.toContain(0);
    expect(value[0]).toBeCloseTo(wanted.value, 4);
    wanted.probabilities.forEach((probability, i) => {
      expect(probabilities[i]).toBeCloseTo(probability, 4);
      near(mean(action.map((taken) => Number(taken === i - 1))), probability);
    });
  });

  test("of DQN's ε", () => {
    const best = models.dqn.predict(4, { deterministic: true }).action;
    const [{ action }] = resultOf("draws of dqn").steps;
    near(mean(action.map((taken) => Number(taken === best))), 0.6 + 0.4 / 4);
  });

  test("of continuous actions", () => {
    const given = resultOf("draws of sac").steps[0].action.filter((_, i) => i % 2 === 1);
    const wanted = given.map(() => models.sac.predict(OBSERVATION).action[1]);
    for (const bound of [0.15, 0.35, 0.55]) {
      const [a, b] = [given, wanted].map((values) => mean(values.map((x) => Number(x < bound))));
      near(a / Math.SQRT2, b / Math.SQRT2);
    }
    expect(new Set(given).size).toBeGreaterThan(DRAWS / 2);
  });
});

test("an agent that trained under RescaleAction gives the bare env's units", async () => {
  const model = new A2C("MlpPolicy", rescaled(), { threads: 1 });
  const bias = { shape: [2], data: Float32Array.of(0.5, -3) };
  model.setParameters({ "action_net.bias": bias }, { exactMatch: false });
  const bytes = await exportBytes(model, { format: "onnx" });
  const steps = [{ rows: 2, inputs: { observation: [0, 0] } }];
  // 0.5 of ±1 is 500 of ±1000, and −3 is clipped to the lower bound of 10.
  expect(runOnnx({ agent: { bytes, steps } })("agent").steps[0].action).toEqual([500, 10, 500, 10]);
});
