import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import {
  A2C,
  ACKTR,
  Box,
  DQN,
  Dict,
  Discrete,
  MultiDiscrete,
  PPO2,
  loadModel,
  tf,
} from "steady-rl";
import { expectNear } from "../../support/reference.js";
import { Quiz } from "../../support/tasks.js";

const { layers } = tf;
const box = (...shape) => new Box({ low: -1, high: 1, shape });
const quiz = (space) => new Quiz(space, new Discrete(2), (_, action) => action);
const weightsOf = (model) => model.getWeights().map((weight) => Array.from(weight.dataSync()));

function stack(shape, ...parts) {
  const inputs = tf.input({ shape });
  const outputs = parts.reduce(
    (x, part) => (part instanceof layers.Layer ? part.apply(x) : part(x)),
    inputs,
  );
  return tf.model({ inputs, outputs });
}

function selfAttention(x) {
  const [queries, keys] = [0, 1].map(() => layers.dense({ units: 3 }).apply(x));
  const shares = layers.softmax({ axis: -1 }).apply(layers.dot({ axes: 2 }).apply([queries, keys]));
  return layers.add().apply([x, layers.dot({ axes: [2, 1] }).apply([shares, x])]);
}

const MODELS = {
  "dense, layer norm and activations": [
    box(5),
    () => [
      layers.dense({ units: 6, activation: "relu" }),
      layers.layerNormalization(),
      layers.prelu(),
      layers.dense({ units: 4, activation: "swish" }),
      layers.leakyReLU(),
    ],
  ],
  "conv2d, batch norm, pooling and padding": [
    box(8, 8, 2),
    () => [
      layers.zeroPadding2d(),
      layers.conv2d({ filters: 3, kernelSize: 3, useBias: false }),
      layers.batchNormalization(),
      layers.maxPooling2d({ poolSize: 2 }),
      layers.separableConv2d({ filters: 2, kernelSize: 2, padding: "same", activation: "tanh" }),
      layers.averagePooling2d({ poolSize: 2 }),
      layers.flatten(),
    ],
  ],
  "upsampling, transposed conv and global pooling": [
    box(3, 3, 2),
    () => [
      layers.conv2dTranspose({ filters: 2, kernelSize: 2, strides: 2 }),
      layers.upSampling2d({ interpolation: "bilinear" }),
      layers.cropping2D({ cropping: 1 }),
      (x) =>
        layers
          .concatenate()
          .apply([
            layers.globalAveragePooling2d({}).apply(x),
            layers.globalMaxPooling2d({}).apply(x),
          ]),
    ],
  ],
  "conv1d with noise": [
    box(9, 3),
    () => [
      layers.gaussianNoise({ stddev: 0.1 }),
      layers.conv1d({ filters: 4, kernelSize: 3 }),
      layers.spatialDropout1d({ rate: 0.3 }),
      layers.maxPooling1d({ poolSize: 2 }),
      layers.dropout({ rate: 0.2 }),
      layers.gaussianDropout({ rate: 0.1 }),
      layers.globalAveragePooling1d(),
    ],
  ],
  "embedding and attention": [
    new MultiDiscrete([5, 5, 5]),
    () => [
      layers.embedding({ inputDim: 5, outputDim: 4 }),
      selfAttention,
      layers.layerNormalization(),
      layers.globalMaxPooling1d(),
    ],
  ],
  "RNNs over a window": [
    box(3, 2),
    () => [
      layers.timeDistributed({ layer: layers.dense({ units: 3 }) }),
      layers.bidirectional({ layer: layers.gru({ units: 2, returnSequences: true }) }),
      layers.lstm({ units: 3 }),
    ],
  ],
};

describe.each(Object.keys(MODELS))("%s", (name) => {
  const [space, parts] = MODELS[name];

  test("starts as the user's model, trains alike on both engines, and loads without it", async () => {
    const extractor = stack(space.shape, ...parts());
    const untouched = weightsOf(extractor);
    const observation = space.sample();
    const predicted = () =>
      extractor.predict(tf.tensor(Array.from(observation), [1, ...space.shape])).dataSync();
    const expected = predicted();

    const policyKwargs = { extractor, netArch: [], orthoInit: false, optimizer: "sgd" };
    const [compiled, eager] = ["wasm", "tfjs"].map(
      (engine) =>
        new A2C("MlpPolicy", quiz(space), {
          engine,
          seed: 0,
          nSteps: 4,
          learningRate: 0.1,
          policyKwargs,
        }),
    );
    const features = (model) => model.inspect(observation).activations.features.data;
    expectNear(features(compiled), expected);

    const before = compiled.getParameters();
    const [after, reference] = [
      (await compiled.learn(8)).getParameters(),
      (await eager.learn(8)).getParameters(),
    ];
    for (const [key, { data }] of Object.entries(after)) {
      expectNear(data, reference[key].data, { absolute: 1e-4, what: key });
      if (/kernel|embeddings|moving/.test(key)) expect(data, key).not.toEqual(before[key].data);
    }
    expect([weightsOf(extractor), predicted()]).toEqual([untouched, expected]);

    const bytes = await compiled.serialize();
    for (const engine of ["wasm", "tfjs"])
      expectNear(features(await loadModel(bytes, { engine })), features(compiled));
  });
});

test("a model with two outputs is a whole policy, and takes its inputs by name", () => {
  const [speed, angle] = ["speed", "angle"].map((name) => tf.input({ name, shape: [2] }));
  const joined = layers.concatenate().apply([speed, angle]);
  const outputs = [2, 1].map((units) => layers.dense({ units }).apply(joined));
  const policy = tf.model({ inputs: [speed, angle], outputs });
  const model = new PPO2(policy, quiz(new Dict({ angle: box(2), speed: box(2) })));
  const [logits, value] = policy.predict([tf.tensor([[1, 0]]), tf.tensor([[0.5, -1]])]);
  const seen = model.inspect({ speed: [1, 0], angle: [0.5, -1] });
  expectNear(
    [...seen.probabilities, seen.value],
    [...logits.softmax().dataSync(), ...value.dataSync()],
  );
  expect(Object.keys(model.getParameters())).toContain("policy.layers.3.kernel");
});

test("a last softmax is refused for choices, and is the mean of continuous actions", () => {
  const policy = stack([4], layers.dense({ units: 2, activation: "softmax" }));
  expect(() => new PPO2(policy, "CartPole-v1")).toThrow(/ends in a softmax/);
  const { mean } = new PPO2(policy, new Quiz(box(4), box(2))).inspect([1, 0, 0, 1]);
  expect(mean[0] + mean[1]).toBeCloseTo(1);
});

test("ACKTR takes the same K-FAC steps in a model as in the same layers of its own", async () => {
  const convolution = { filters: 2, padding: "same", activation: "relu" };
  const model = stack(
    [5, 5, 2],
    layers.conv2d({ ...convolution, kernelSize: 3, strides: 2 }),
    layers.flatten(),
    layers.dense({ units: 3, activation: "tanh" }),
  );
  const written = (x, net) => {
    const maps = net.conv2d("conv", x, { ...convolution, size: 3, stride: 2 });
    return net.dense("dense", maps.reshape([-1, 18]), 3, { activation: "tanh" });
  };
  const [given, own] = [model, written].map(
    (extractor) =>
      new ACKTR("MlpPolicy", quiz(box(5, 5, 2)), {
        seed: 0,
        coldIter: 0,
        policyKwargs: { extractor, netArch: [] },
      }),
  );
  const inOrder = (each) => Object.values(each.getParameters());
  const names = Object.keys(own.getParameters());
  own.setParameters(Object.fromEntries(inOrder(given).map((value, i) => [names[i], value])));
  const expected = inOrder(await own.learn(60));
  inOrder(await given.learn(60)).forEach(({ data }, i) =>
    expectNear(data, expected[i].data, { absolute: 1e-4, what: names[i] }),
  );
});

test("a target network is a copy, and stays in evaluation mode", async () => {
  const policy = tf.sequential({
    layers: [layers.batchNormalization({ inputShape: [4] }), layers.dense({ units: 2 })],
  });
  const model = new DQN(policy, "CartPole-v1", { seed: 0, learningStarts: 8, bufferSize: 64 });
  const before = model.getParameters();
  const after = (await model.learn(32)).getParameters();
  for (const name of Object.keys(before)) {
    expect(
      after[name].data.some((x, i) => x !== before[name].data[i]),
      name,
    ).toBe(!name.includes("_target"));
  }
});

test("a frozen model inside a function keeps its weights and statistics, even under weight decay", async () => {
  const encoder = stack(
    [4],
    layers.dense({ units: 3 }),
    layers.batchNormalization(),
    layers.dropout({ rate: 0.5 }),
  );
  encoder.trainable = false;
  const extractor = (x, net) => tf.concat([net.model("encoder", encoder, x), x], 1);
  const policyKwargs = { extractor, optimizer: "adamw" };
  const after = (
    await new A2C("MlpPolicy", "CartPole-v1", { policyKwargs }).learn(20)
  ).getParameters();
  const kept = Object.entries(after).filter(([name]) => name.includes("encoder"));
  expect(kept.map(([, { data }]) => Array.from(data))).toEqual(weightsOf(encoder));
});

test("a model under frozenParameters adds no noise", async () => {
  const trained = async (stddev) => {
    const encoder = stack(
      [4],
      layers.gaussianNoise({ stddev }),
      layers.dense({ units: 3, kernelInitializer: "ones" }),
    );
    const model = new A2C("MlpPolicy", "CartPole-v1", {
      seed: 0,
      frozenParameters: ["features_extractor.encoder"],
      policyKwargs: { extractor: (x, net) => net.model("encoder", encoder, x), netArch: [] },
    });
    return (await model.learn(10)).getParameters()["value_net.weight"];
  };
  expect(await trained(5)).toEqual(await trained(0));
});

test.each([
  [
    "channels first",
    box(6, 5, 3),
    () => stack([3, 6, 5], layers.flatten()),
    /takes inputs of shape/,
  ],
  [
    "recurrent dropout",
    box(3, 2),
    () => stack([3, 2], layers.gru({ units: 2, dropout: 0.1 })),
    /cannot be seeded/,
  ],
])("%s is refused", (_, space, make, message) => {
  expect(() => new PPO2("MlpPolicy", quiz(space), { policyKwargs: { extractor: make() } })).toThrow(
    message,
  );
});

test("building a model prints nothing", () => {
  const script = `import { tf } from "steady-rl";
    tf.sequential({ layers: [tf.layers.dense({ inputShape: [4], units: 2 })] });`;
  const run = spawnSync(process.execPath, ["--input-type=module", "-e", script], {
    encoding: "utf8",
  });
  expect(run).toMatchObject({ status: 0, stdout: "", stderr: "" });
});
