import { describe, expect, test } from "vitest";
import {
  A2C,
  Batch,
  Box,
  CheckpointError,
  DQN,
  Dict,
  Discrete,
  PPO2,
  Random,
  SAC,
  SteadyError,
  TD3,
  loadModel,
} from "steady-rl";
import { readGraph } from "../../../lib/model/custom/read-graph.js";
import { replayGraph } from "../../../compiler/portable/replay.js";
import { readCheckpoint, serializeCheckpoint } from "../../../lib/storage/index.js";
import { tf } from "../../../compiler/tf.js";
import { cli } from "../../support/cli.js";
import { noisyFeatures } from "../../support/custom-networks.js";
import { runOnEngine } from "../../support/engines.js";
import { expectNear } from "../../support/reference.js";
import { MaskedQuiz, Quiz, TINY } from "../../support/tasks.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

/** Runs a model's graph, after a trip through a file, on `{ name: { shape, data } }`. */
async function runGraph(model, inputs, output, options) {
  const file = await serializeCheckpoint({ graph: model.inferenceGraph(options) });
  const graph = readGraph((await readCheckpoint(file)).graph);
  const values = model.getParameters();
  const [result] = runOnEngine("wasm", Object.values(inputs), (...tensors) => {
    const parameters = Object.keys(graph.parameters).map((name) => [
      name,
      tf.tensor(values[name].data, values[name].shape),
    ]);
    return replayGraph(graph, tensors[0].shape[0], {
      inputs: Object.fromEntries(Object.keys(inputs).map((name, i) => [name, tensors[i]])),
      parameters: Object.fromEntries(parameters),
    })[output];
  });
  return result;
}

describe("a policy's graph", () => {
  const camera = new Box({ low: 0, high: 255, shape: [36, 36, 1], dtype: "uint8" });
  const mixed = new Quiz(
    new Dict({ camera, floor: new Discrete(3) }),
    new Box({ low: -9, high: 9, shape: [2] }),
  );
  const small = { policyKwargs: { netArch: [8] }, bufferSize: 100 };

  test.each([
    [
      "PPO2 on a Dict with an image",
      () => new PPO2("MultiInputPolicy", mixed, { policyKwargs: { featuresDim: 4 } }),
    ],
    [
      "A2C with a custom extractor",
      () => new A2C("MlpPolicy", "Pendulum-v1", { policyKwargs: { extractor: noisyFeatures } }),
    ],
    ["DQN", () => new DQN("MlpPolicy", "CartPole-v1", small)],
    ["SAC", () => new SAC("MlpLnPolicy", "Pendulum-v1", small)],
    ["TD3", () => new TD3("MlpPolicy", "Pendulum-v1", small)],
  ])("of %s gives predict's actions for any number of rows", async (_, make) => {
    const model = make();
    const space = model.observationSpace;
    const { inputs: declared, parameters } = model.inferenceGraph();
    expect(
      Object.keys(parameters).filter((name) => /target|critic|value_net\.\d/.test(name)),
    ).toEqual([]);
    for (const rows of [1, 4]) {
      const batch = new Batch(space, rows);
      const random = new Random(rows);
      for (let row = 0; row < rows; row++) space.write(space.sample(random), batch.columns, row);
      const inputs = Object.keys(declared).map((name, i) => [
        name,
        { shape: [rows, space.leaves[i].space.size], data: batch.columns[i] },
      ]);
      expectNear(
        await runGraph(model, Object.fromEntries(inputs), "actions"),
        model.predict(batch, { deterministic: true }).action.data,
      );
    }
  });

  test("takes masks and recurrent state", async () => {
    const model = await new PPO2("MlpLstmPolicy", new MaskedQuiz(), {
      ...TINY,
      policyKwargs: { lstmHiddenSize: 3 },
    }).learn(8);
    const actionMask = [1, 1, 0, 1];
    const { state } = model.predict(2, { state: null, actionMask });
    const row = (data) => ({ shape: [1, data.length], data });
    const inputs = (state, starts) => ({
      observation: row([2]),
      actionMasks: row(actionMask),
      state: row(state),
      episodeStarts: { shape: [1], data: [starts] },
    });
    const next = await runGraph(model, inputs(new Array(12).fill(7), 1), "nextState");
    const probabilities = await runGraph(model, inputs(next, 0), "probabilities", {
      describes: true,
    });
    expectNear(probabilities, model.inspect(2, { state, actionMask }).probabilities, {
      absolute: 1e-7,
      relative: 0,
    });
    expect(probabilities[2]).toBe(0);
  });
});

describe("a stored graph that was tampered with", async () => {
  const extractor = (x, net) => {
    const grid = tf.image.resizeBilinear(tf.tile(x, [1, 2]).reshape([-1, 2, 4, 1]), [3, 3]);
    const maps = tf.maxPool(
      net.conv2d("conv", grid, { filters: 2, size: 2, padding: "same" }),
      2,
      1,
      "valid",
    );
    return tf
      .concat(tf.split(maps.transpose([0, 3, 1, 2]), 2, 1), 3)
      .mul(tf.tensor([1, 2, 3, 4]))
      .softmax();
  };
  const bytes = await new A2C("MlpPolicy", "CartPole-v1", {
    policyKwargs: { extractor, netArch: [] },
  }).serialize();
  const loadChanged = async (change) => {
    const tree = await readCheckpoint(bytes);
    change(tree.graph);
    return loadModel(await serializeCheckpoint(tree));
  };
  const node = (graph, kernel) => graph.nodes.find((each) => each.kernel === kernel);
  const prepend = (kernel, attrs, shape) => (graph) =>
    graph.nodes.unshift({
      kernel,
      inputs: {},
      attrs,
      outputs: [graph.tensors.push({ shape, dtype: "float32" }) - 1],
    });

  test.each([
    [
      "an unlisted kernel",
      (graph) => (node(graph, "Softmax").kernel = "FromPixels"),
      /unknown operation/,
    ],
    [
      "an inherited name",
      (graph) => (node(graph, "Softmax").kernel = "constructor"),
      /unknown operation/,
    ],
    [
      "a huge tensor",
      prepend("Fill", { shape: [1e6, 1e6], value: 0 }, [1e6, 1e6]),
      /works on more than/,
    ],
    ["a huge range", prepend("Range", { start: 0, stop: 1, step: 1e-12 }, [1]), /counts to/],
    [
      "ranges that add up",
      (graph) => {
        for (let i = 0; i < 5; i++)
          prepend("Range", { start: 0, stop: 1e6, step: 1 }, [1e6])(graph);
      },
      /makes more than/,
    ],
    [
      "a parameter that is only there to raise its allowance",
      (graph) =>
        (graph.parameters.unused = graph.tensors.push({ shape: [1e12], dtype: "float32" }) - 1),
      /the file holds fewer/,
    ],
    ["many pieces", (graph) => (node(graph, "SplitV").attrs.numOrSizeSplits = 1e9), /pieces/],
    ["a cycle", (graph) => graph.nodes.reverse(), /before it has a value/],
    [
      "a short constant",
      (graph) => (graph.constants[0].values = new Float32Array(1)),
      /wrong data/,
    ],
    ["no output", (graph) => (graph.outputs = {}), /lacks an output/],
  ])("is refused for %s", async (_, change, message) => {
    const loading = loadChanged(change);
    await expect(loading).rejects.toThrow(CheckpointError);
    await expect(loading).rejects.toThrow(message);
  });

  test("works or gives one of our errors, whichever value changes", async () => {
    const random = new Random(0);
    const pick = (items) => items[random.integer(items.length)];
    const places = (value) =>
      typeof value === "object" && value && !ArrayBuffer.isView(value)
        ? Object.keys(value).flatMap((key) => [[value, key], ...places(value[key])])
        : [];
    for (let trial = 0; trial < 200; trial++) {
      await loadChanged((graph) => {
        const [holder, key] = pick(places(graph));
        holder[key] = pick([
          0,
          1,
          2,
          -1,
          0.5,
          1e5,
          1e12,
          NaN,
          "x",
          null,
          [],
          {},
          { perRow: 3, plus: -2 },
        ]);
      })
        .then((model) => [model.predict([0, 0, 0, 0]), model.dispose()])
        .catch((error) => expect(error).toBeInstanceOf(SteadyError));
    }
  });
});

test("the command line trains and resumes a policy's module, and evaluates without it", async () => {
  const folder = await temporaryFolder();
  const module = new URL("../../support/custom-networks.js", import.meta.url);
  const train = `train --env CartPole-v1 --policy ${module.href} --no-preset --n-steps 16 --timesteps 16 --out run`;
  for (const command of [
    train,
    "train --out run --resume --timesteps 32",
    "eval run --episodes 1",
  ]) {
    expect(await cli(folder, command)).toMatchObject({ status: 0 });
  }
  const model = await loadModel(`${folder}/run/model.zip`);
  expect([model.policyName, model.numTimesteps]).toEqual(["CustomPolicy", 32]);
});
