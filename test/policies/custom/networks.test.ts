import { describe, expect, test } from "vitest";
import { A2C, Box, DQN, Dict, Discrete, OptionError, PPO2, Tuple, tf } from "steady-rl";
import { noisyFeatures } from "../../support/custom-networks.js";
import { ENGINES } from "../../support/engines.js";
import { expectNear } from "../../support/reference.js";
import { NUMBER, Quiz } from "../../support/tasks.js";

const MODULE = new URL("../../support/custom-networks.js", import.meta.url);
const POLE = [0.1, -0.2, 0.05, 0.3];
const SHORT = { nSteps: 16, batchSize: 8, nEpochs: 2, seed: 0 };

test("the built-in policy written as a custom one trains to the same weights", async () => {
  const policy = (x, net) => {
    const body = (name) => net.dense(`mlp_extractor.${name}.0`, x, 8, { activation: "tanh" });
    return {
      logits: net.dense("action_net", body("policy_net"), 2),
      value: net.dense("value_net", body("value_net"), 1),
    };
  };
  const builtIn = new PPO2("MlpPolicy", "CartPole-v1", {
    ...SHORT,
    policyKwargs: { netArch: [8] },
  });
  const custom = new PPO2(policy, "CartPole-v1", SHORT);
  const renamed = (model) =>
    Object.entries(model.getParameters()).map(([name, value]) => [`policy.${name}`, value]);
  custom.setParameters(Object.fromEntries(renamed(builtIn)));
  const trained = (await custom.learn(64)).getParameters();
  for (const [name, { data }] of renamed(await builtIn.learn(64)))
    expectNear(trained[name].data, data);
});

test("a network gets nested observations, encoded and raw", () => {
  const pixels = new Box({ low: 0, high: 255, shape: [1, 2, 1], dtype: "uint8" });
  const space = new Dict({ pixels, pair: new Tuple([new Discrete(3, { start: 1 }), NUMBER]) });
  const extractor = ({ pixels, pair }, net) => {
    net.expose("raw", tf.cast(net.raw.pair[0], "float32"));
    net.expose("pixels", pixels);
    return tf.concat(
      [pair[0], pair[1], net.embedding("words", net.raw.pair[0], 4, 2).reshape([-1, 2])],
      1,
    );
  };
  const model = new A2C("MlpPolicy", new Quiz(space, new Discrete(2)), {
    policyKwargs: { extractor },
  });
  const { activations } = model.inspect({ pixels: [255, 51], pair: [3, [7]] });
  const table = model.getParameters()["features_extractor.words.weight"].data;
  expect(activations.pixels.shape).toEqual([1, 2, 1]);
  expectNear(activations.pixels.data, [1, 0.2]);
  expectNear(activations.raw.data, [3]);
  expectNear(activations.features.data, [0, 0, 1, 7, table[6], table[7]]);
});

describe("saving", () => {
  const options = {
    ...SHORT,
    policyKwargs: { netArch: [], core: "gru", lstmHiddenSize: 4, extractor: noisyFeatures },
  };

  test("a loaded model asks for the extractor by name, and with it resumes exactly", async () => {
    const whole = await new PPO2("MlpPolicy", "CartPole-v1", options).learn(64);
    const half = await new PPO2("MlpPolicy", "CartPole-v1", options).learn(32);
    const withoutCode = await PPO2.load(await half.serialize(), { env: "CartPole-v1" });
    await expect(withoutCode.learn(32)).rejects.toThrow(
      /load\(path, \{ env, policyKwargs: \{ extractor \} \}\)/,
    );

    const policyKwargs = { extractor: noisyFeatures };
    const resumed = await PPO2.load(await withoutCode.serialize(), {
      env: "CartPole-v1",
      policyKwargs,
    });
    expect((await resumed.learn(32)).getParameters()).toEqual(whole.getParameters());
  });

  test("a policy in the module form is neither stored nor swapped for another", async () => {
    const model = new PPO2({ module: MODULE, options: { width: 5 } }, "CartPole-v1", SHORT);
    const bytes = await model.serialize();
    const load = (policy) => PPO2.load(bytes, { env: "CartPole-v1", policy });
    await expect((await load()).learn(16)).rejects.toThrow(/load\(path, \{ env, policy \}\)/);
    await expect(load({ module: MODULE })).rejects.toThrow(
      /"hidden.weight" is \[ ?4, 8 ?\], but was \[ ?4, 5 ?\]/,
    );
    expect(
      (await (await load({ module: MODULE, options: { width: 5 } })).learn(16)).numTimesteps,
    ).toBe(16);
  });

  test("a network of the same sizes must compute the same, however it is written", async () => {
    const network = (finish) => ({
      policyKwargs: { extractor: (x, net) => finish(net.dense("hidden", x, 8), net) },
    });
    const bytes = await new PPO2(
      "MlpPolicy",
      "CartPole-v1",
      network((x) => x.tanh()),
    ).serialize();
    const reworded = network((x, net) => net.expose("hidden", x.mul(2).sigmoid().mul(2).sub(1)));
    expect((await PPO2.load(bytes, reworded)).inspect(POLE).activations.hidden.shape).toEqual([8]);
    for (const finish of [(x) => x.relu(), (x) => x.tanh().mul(1.01)]) {
      await expect(PPO2.load(bytes, network(finish))).rejects.toThrow(/"features" differs/);
    }
  });

  test("code that only the tfjs engine can run trains there, and its file asks for it", async () => {
    const extractor = (x, net) => net.dense("hidden", tf.acosh(x.square().add(2)), 4);
    expect(() => new PPO2("MlpPolicy", "CartPole-v1", { policyKwargs: { extractor } })).toThrow(
      /Acosh cannot be compiled/,
    );
    const given = { nSteps: 2, engine: "tfjs", policyKwargs: { extractor } };
    const model = await new A2C("MlpPolicy", "CartPole-v1", given).learn(2);
    const bytes = await model.serialize();
    await expect(A2C.load(bytes)).rejects.toThrow(/could not be traced/);
    expect((await A2C.load(bytes, given)).inspect(POLE)).toEqual(model.inspect(POLE));
  });
});

test.each(ENGINES)("on %s, tensors that a network closes over stay the user's", async (engine) => {
  const scale = tf.tensor1d([1, 2, 3, 4]);
  const backend = tf.getBackend();
  const policyKwargs = { netArch: [], extractor: (x) => x.mul(scale) };
  const model = await new A2C("MlpPolicy", "CartPole-v1", {
    engine,
    policyKwargs,
    normalize: false,
  }).learn(5);
  expect([tf.getBackend(), scale.add(1).arraySync()]).toEqual([backend, [2, 3, 4, 5]]);
  const bytes = await model.serialize();
  scale.dispose();
  expectNear(
    (await A2C.load(bytes)).inspect([1, 1, 1, -1]).activations.features.data,
    [1, 2, 3, -4],
  );
});

test("running sums and reversals within a row are taken", () => {
  const policyKwargs = { extractor: (x) => x.cumsum(1).reverse(-1) };
  const model = new A2C("MlpPolicy", "CartPole-v1", { policyKwargs });
  expectNear(model.inspect([1, 2, 3, 4]).activations.features.data, [10, 6, 3, 1]);
});

describe("mistakes are refused when the model is made", () => {
  const variable = tf.variable(tf.ones([4]));
  test.each([
    ["tf.dropout", (x) => tf.dropout(x, 0.5), /something else each time/],
    ["tf.randomNormal", (x) => x.add(tf.randomNormal([4])), /something else each time/],
    [
      "seeded noise",
      (x) => x.add(tf.randomNormal(x.shape, 0, 1, "float32", 1)),
      /size of the batch/,
    ],
    ["a loop over rows", (x) => tf.stack(tf.unstack(x)), /size of the batch/],
    ["a mean over the batch", (x) => x.sub(x.mean()), /Mean across the batch/],
    ["a running sum over the batch", (x) => x.cumsum(), /Cumsum across the batch/],
    ["a reversal of all axes", (x) => x.reverse(), /Reverse across the batch/],
    ["attention between rows", (x) => x.matMul(x, false, true).matMul(x), /MatMul across the/],
    ["[batch] plus [batch, 1]", (x) => x.sum(1).add(x.sum(1, true)).mean(1), /Add across the/],
    ["a variable", (x) => x.mul(variable), /uses a tf.Variable/],
    ["an assignment", (x) => (variable.assign(tf.zeros([4])), x), /assigns to a tf.Variable/],
    ["a layer made inside", (x) => tf.layers.dense({ units: 2 }).apply(x), /creates a tf.Variable/],
    ["a branch on data", (x) => (x.dataSync()[0] > 0 ? x : x.neg()), /data was read/],
    ["a name used twice", (x, net) => net.dense("a", net.dense("a", x, 4), 4), /named "a.weight"/],
    ["a missing name", (x, net) => net.dense(x, 4), /after its name/],
    ["a class", class Encoder {}, /the class Encoder, but must be a function/],
    ["a named dropout", (x, net) => net.dropout("drop", x, 0.5), /dropout\(x, rate\)/],
    ["a size as a shape", (x, net) => x.mul(net.parameter("scale", 4)), /a list of sizes/],
    ["NaN as a start", (x, net) => net.dense("a", x, 2, { gain: NaN }), /a.weight" is NaN/],
    [
      "a number as padding",
      (x, net) => net.conv2d("a", x.reshape([-1, 2, 2, 1]), { filters: 1, size: 3, padding: 1 }),
      /"valid" or "same"/,
    ],
    ["no result", () => {}, /gave nothing/],
    ["a lost batch axis", (x) => x.reshape([-1]), /one row for each/],
  ])("%s", (_, extractor, message) => {
    expect(() => new PPO2("MlpPolicy", "CartPole-v1", { policyKwargs: { extractor } })).toThrow(
      message,
    );
    expect(variable.arraySync()).toEqual([1, 1, 1, 1]);
  });

  test.each([
    ["indices below an embedding", -1, (_, net) => net.raw, /gives -1 to 1/],
    ["indices above an embedding", 1, (_, net) => net.raw, /gives 1 to 3/],
    ["one-hot indices", 0, (x) => x, /from net.raw/],
  ])("%s", (_, start, indices, message) => {
    const env = new Quiz(new Discrete(3, { start }), new Discrete(2));
    const extractor = (x, net) => net.embedding("table", indices(x, net), 3, 2);
    expect(() => new PPO2("MlpPolicy", env, { policyKwargs: { extractor } })).toThrow(message);
  });

  test.each(["features_extractor_class", "cnn_extractor"])("the option %s", (name) => {
    const policyKwargs = { [name]: noisyFeatures };
    expect(() => new PPO2("MlpPolicy", "CartPole-v1", { policyKwargs })).toThrow(
      'Use "policyKwargs.extractor"',
    );
  });

  test.each([
    ["too many Q values", (x) => x, /gives 4 .* needs 2/],
    ["an unknown output", (x) => ({ pi: x }), /returned \{ pi \}/],
    [
      "a module that exports the network itself",
      { module: MODULE, export: "noisyFeatures" },
      /must take \(options, spaces\)/,
    ],
  ])("%s", (_, policy, message) => {
    expect(() => new DQN(policy, "CartPole-v1")).toThrow(OptionError);
    expect(() => new DQN(policy, "CartPole-v1")).toThrow(message);
  });
});
