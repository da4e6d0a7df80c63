import { describe, expect, onTestFinished, test, vi } from "vitest";
import {
  A2C,
  Box,
  DQN,
  Discrete,
  DummyVecEnv,
  EnvError,
  OptionError,
  PPO,
  PPO2,
  SpaceError,
  UsageError,
  evaluatePolicy,
  linear,
  makeVecEnv,
} from "steady-rl";
import { Heap } from "../../../compiler/engines/cpu/heap.js";
import { tf } from "../../../compiler/tf.js";
import { MaskedQuiz, Quiz, Script, TINY } from "../../support/tasks.js";

const cartPoles = (nEnvs = 2) => makeVecEnv("CartPole-v1", { nEnvs });

async function updatesOf(model, timesteps, options = {}) {
  const updates = [];
  const onUpdate = ({ metrics, numTimesteps }) => void updates.push({ ...metrics, numTimesteps });
  await model.learn(timesteps, { ...options, callback: { onUpdate } });
  return updates;
}

describe("options", () => {
  test("the defaults are Stable-Baselines3's", () => {
    const shared = { gamma: 0.99, entCoef: 0, vfCoef: 0.5, maxGradNorm: 0.5, statsWindowSize: 100 };
    const policyKwargs = { netArch: null, activation: "tanh", orthoInit: true, logStdInit: 0 };
    expect(new PPO("MlpPolicy", "CartPole-v1").options).toMatchObject({
      ...{ ...shared, policyKwargs, learningRate: 3e-4, nSteps: 2048, batchSize: 64, nEpochs: 10 },
      ...{
        gaeLambda: 0.95,
        clipRange: 0.2,
        clipRangeVf: null,
        normalizeAdvantage: true,
        targetKl: null,
      },
    });
    expect(new A2C("MlpPolicy", "CartPole-v1").options).toMatchObject({
      ...{ ...shared, policyKwargs, learningRate: 7e-4, nSteps: 5, gaeLambda: 1 },
      ...{ normalizeAdvantage: false, useRmsProp: true, rmsPropEps: 1e-5 },
    });
  });

  test.each([
    [{ n_steps: 8 }, /nSteps/],
    [{ lam: 0.9 }, /gaeLambda/],
    [{ batchSize: 1 }, /normalizeAdvantage needs two or more/],
    [{ nSteps: 1e9 }, /takes 45\.6 GiB.*Lower nSteps/],
    [{ policyKwargs: { netArch: [1e5, 1e5] } }, /20001\d+ parameters/],
    [{ frozenParameters: ["action"] }, /"action" names no parameter/],
    [{ frozenParameters: ["mlp_extractor", "action_net", "value_net"] }, /nothing to train/],
  ])("%o is refused", (options, message) => {
    const create = () => new PPO2("MlpPolicy", "CartPole-v1", options);
    expect(create).toThrow(OptionError);
    expect(create).toThrow(message);
  });

  test("an unknown policy, an unsuitable env and a missing await are refused", async () => {
    expect(() => new PPO2("MLP", "CartPole-v1")).toThrow(/"MLP".*"MlpPolicy"/);
    expect(() => new PPO2("CnnPolicy", "CartPole-v1")).toThrow(SpaceError);
    expect(() => new PPO2("MlpPolicy", cartPoles())).toThrow(/await/);
    const frozen = await makeVecEnv("CartPole-v1", { autoReset: false });
    expect(() => new PPO2("MlpPolicy", frozen)).toThrow(/autoReset/);
  });

  test("the constructor leaves the env alone", () => {
    const script = new Script();
    new PPO2("MlpPolicy", script);
    expect(script.resets).toBe(0);
  });

  test("rates change at the next update, also from a hook; the rollout's shape only between calls", async () => {
    const model = new PPO2("MlpPolicy", await cartPoles(), TINY);
    const rates = [];
    const onUpdate = ({ metrics }) => {
      rates.push(metrics.learningRate);
      model.setOptions({ learningRate: metrics.learningRate / 2 });
      expect(() => model.setOptions({ nSteps: 4 })).toThrow(/nSteps.*while learn\(\) is running/);
    };
    await model.learn(32, { callback: { onUpdate } });
    expect(rates).toEqual([3e-4, 1.5e-4]);
    model.setOptions({ nSteps: 4 });
    expect((await updatesOf(model, 16)).map((update) => update.numTimesteps)).toEqual([40, 48]);
    expect(() => model.setOptions({ policyKwargs: { activation: "relu" } })).toThrow(
      /already built/,
    );
    expect(Object.isFrozen(model.options)).toBe(true);
  });

  test("targetKl ends an update before the step that would pass it", async () => {
    const train = async (options) => {
      const model = new PPO2("MlpPolicy", await cartPoles(), {
        ...TINY,
        learningRate: 0.1,
        ...options,
      });
      return { updates: await updatesOf(model, 16), parameters: model.getParameters() };
    };
    // The first epoch sees the policy that collected the rollout, and the second one step of 0.1.
    const stopped = await train({ targetKl: 1e-4 });
    expect(stopped.updates[0].nUpdates).toBe(2);
    expect(stopped.parameters).toEqual((await train({ nEpochs: 1 })).parameters);
  });

  test("each epoch sees every row once, also with a smaller last minibatch", async () => {
    // The observations are 0, so the value is 0, and the value loss of a row is its reward squared.
    const rewards = [0, 0, 0, 0, 0, 0, 0, 6];
    const script = new Script(rewards.map((reward) => ({ reward, terminated: true })));
    const options = { ...TINY, normalize: false, batchSize: 3, nEpochs: 1, learningRate: 0 };
    const updates = await updatesOf(new PPO2("MlpPolicy", script, options), 8 * 30);
    // The mean over three minibatches, of which one holds 36 among three rows or among two.
    const losses = new Set(updates.map(({ valueLoss }) => valueLoss.toFixed(3)));
    expect(losses).toEqual(new Set(["4.000", "6.000"]));
  });
});

describe("the budget", () => {
  test("is rounded up to whole rollouts, and counts on across calls", async () => {
    const model = new PPO2("MlpPolicy", await cartPoles(3), TINY);
    expect(await model.learn(25)).toBe(model);
    expect([model.numTimesteps, model.stopReason]).toEqual([48, "timesteps"]);
    expect((await model.learn(1)).numTimesteps).toBe(72);
    expect((await model.learn()).numTimesteps).toBe(72);
  });

  test.each([-1, 1.5, NaN, "100", { callback: [] }, undefined])(
    "%o is refused",
    async (timesteps) => {
      await expect(new A2C("MlpPolicy", "CartPole-v1").learn(timesteps)).rejects.toThrow(
        OptionError,
      );
    },
  );

  test("maxEpisodes stops at once, and learn() finishes an interrupted count", async () => {
    const model = new A2C("MlpPolicy", new Script([{}, {}, { terminated: true }]), TINY);
    await model.learn(Infinity, { maxEpisodes: 4, callback: () => model.numTimesteps < 5 });
    expect([model.numEpisodes, model.stopReason]).toEqual([1, "callback"]);
    for (let call = 0; call < 2; call++) {
      await model.learn();
      expect([model.numTimesteps, model.stopReason]).toEqual([12, "episodes"]);
    }
    expect((await model.learn(undefined, { maxEpisodes: 1 })).numTimesteps).toBe(15);
  });

  test("a timer can abort an endless run", async () => {
    const model = new A2C("MlpPolicy", await cartPoles(), TINY);
    const controller = new AbortController();
    const callback = { onTrainingStart: () => void setTimeout(() => controller.abort(), 1) };
    await model.learn(Infinity, { signal: controller.signal, callback });
    expect(model.stopReason).toBe("signal");
    expect(model.numTimesteps).toBeGreaterThan(0);
  });

  test("a schedule ends with each call, or with scheduleTimesteps, and needs one of the two", async () => {
    const model = new A2C("MlpPolicy", new Script(), { ...TINY, learningRate: linear(1, 0) });
    const rates = async (timesteps) =>
      (await updatesOf(model, timesteps)).map((u) => u.learningRate);
    expect(await rates(16)).toEqual([0.5, 0]);
    expect(await rates(16)).toEqual([0.25, 0]);
    await expect(model.learn(Infinity, { maxEpisodes: 1 })).rejects.toThrow(/scheduleTimesteps/);
    model.setOptions({ scheduleTimesteps: 64 });
    expect(await rates(16)).toEqual([0.375, 0.25]);
  });

  test("a schedule over scheduleTimesteps goes on after a save and a load", async () => {
    const options = { ...TINY, learningRate: linear(1, 0), scheduleTimesteps: 32 };
    const first = await new A2C("MlpPolicy", new Script(), options).learn(16);
    const loaded = await A2C.load(await first.serialize(), { env: new Script() });
    expect((await updatesOf(loaded, 16)).map((u) => u.learningRate)).toEqual([0.25, 0]);
  });
});

describe("the env", () => {
  test("goes on in mid-episode across calls, unless it was stepped elsewhere", async () => {
    const script = new Script();
    const model = new A2C("MlpPolicy", script, TINY);
    await model.learn(8);
    await model.learn(8);
    expect(script.resets).toBe(1);
    await model.getEnv().step([0]);
    await model.learn(8);
    expect(script.resets).toBe(2);
    script.step(0);
    await model.learn(8);
    expect(script.resets).toBe(3);
  });

  test("that is bare is reset after an evaluation on it", async () => {
    const script = new Script([{}, {}, { terminated: true }]);
    const model = await new A2C("MlpPolicy", script, TINY).learn(8);
    await evaluatePolicy(model, script, { nEvalEpisodes: 1 });
    const { resets } = script;
    await model.learn(8, { callback: { onTrainingStart: () => false } });
    expect(script.resets).toBe(resets + 1);
    expect(Object.keys(script)).toEqual(Object.keys(new Script()));
  });

  test("may be played on by a hook", async () => {
    const model = new A2C("MlpPolicy", new MaskedQuiz(), TINY);
    const callback = async ({ env }) =>
      void (await evaluatePolicy(model, env, { nEvalEpisodes: 2 }));
    expect((await model.learn(40, { callback })).numTimesteps).toBe(40);
  });

  test("that throws ends the call, and the next one starts new episodes", async () => {
    const script = new Script();
    const model = new A2C("MlpPolicy", script, TINY);
    await model.learn(8, { callback: () => model.numTimesteps < 3 });
    script.steps = [{ reward: NaN }];
    await expect(model.learn()).rejects.toThrow(EnvError);
    expect([model.numTimesteps, model.stopReason]).toEqual([3, "error"]);
    script.steps = [{}];
    await model.learn();
    expect([model.numTimesteps, script.resets]).toEqual([8, 2]);
  });

  test("can be replaced by any number of envs with the same spaces, whatever their bounds", async () => {
    const model = await new PPO2("MlpPolicy", new Script(), TINY).learn(8);
    const bounded = () => new Quiz(new Box({ low: 0, high: 1, shape: [1] }), new Discrete(2));
    model.setEnv(new DummyVecEnv([bounded, bounded, bounded]));
    expect((await updatesOf(model, 1))[0]).toMatchObject({ numTimesteps: 32, nUpdates: 20 });
    expect(() => model.setEnv("CartPole-v1")).toThrow(
      /observations are Box.*shape \[4\].*shape \[1\]/,
    );
    expect(() => model.setEnv(new Script([{}], new Discrete(3)))).toThrow(SpaceError);
    expect(model.getEnv().numEnvs).toBe(3);
  });

  test("its masks hold in collecting, and in the update", async () => {
    const model = new PPO2("MlpPolicy", new MaskedQuiz(), {
      ...TINY,
      nEpochs: 1,
      nSteps: 32,
      batchSize: 8,
      learningRate: 0,
    });
    const [{ approxKl, entropyLoss }] = await updatesOf(model, 32);
    expect(approxKl).toBeCloseTo(0, 6);
    expect(entropyLoss).toBeCloseTo(-Math.log(3), 3);
    expect(model.inferenceGraph({ masked: undefined }).inputs).toHaveProperty("actionMasks");
  });
});

describe("seeds", () => {
  const weights = (options) => new PPO2("MlpPolicy", "CartPole-v1", options).getParameters();

  test("seed 0 is a seed, and layers of one shape differ", () => {
    const first = weights({ seed: 0 });
    expect(weights({ seed: 0 })).toEqual(first);
    expect(weights({ seed: 1 })).not.toEqual(first);
    expect(weights({})).not.toEqual(weights({}));
    expect(first["mlp_extractor.policy_net.2.weight"]).not.toEqual(
      first["mlp_extractor.value_net.2.weight"],
    );
  });

  test("the number of threads changes no bit", async () => {
    const train = async (threads) => {
      const model = new PPO2("MlpPolicy", await cartPoles(), { nSteps: 512, seed: 0, threads });
      return (await model.learn(8192)).getParameters();
    };
    expect(await train(3)).toEqual(await train(1));
  });

  test("model.seed repeats a run that was given none, whatever is predicted meanwhile", async () => {
    const first = await new PPO2("MlpPolicy", await cartPoles(), { nSteps: 8 }).learn(64);
    const second = new PPO2("MlpPolicy", await cartPoles(), { nSteps: 8, seed: first.seed });
    const callback = ({ observations }) => {
      second.predict(observations);
      second.agent().act(observations);
    };
    await second.learn(64, { callback });
    expect(second.getParameters()).toEqual(first.getParameters());
  });

  test.each(["subproc", "thread"])(
    "a %s VecEnv gives the same weights as a DummyVecEnv",
    async (kind) => {
      const train = async (vecEnv) => {
        const env = await makeVecEnv("CartPole-v1", { nEnvs: 4, vecEnv });
        const model = await new PPO2("MlpPolicy", env, { nSteps: 64, seed: 0 }).learn(1024);
        await env.close();
        return model.getParameters();
      };
      expect(await train(kind)).toEqual(await train("dummy"));
    },
  );
});

describe("a model's life", () => {
  test("calls that would disturb training are refused while it runs", async () => {
    const model = new A2C("MlpPolicy", "CartPole-v1", TINY);
    const learning = model.learn(16);
    expect(() => model.setEnv("CartPole-v1")).toThrow(UsageError);
    expect(() => model.dispose()).toThrow(UsageError);
    await expect(model.learn(16)).rejects.toThrow(/while learn\(\) is running/);
    expect((await learning).numTimesteps).toBe(16);
  });

  test.each(["auto", "wasm", "tfjs"])(
    "%s: 20 models leave no tensor or memory behind",
    async (engine) => {
      const before = tf.memory().numTensors;
      const allocate = vi.spyOn(Heap.prototype, "allocate");
      onTestFinished(() => allocate.mockRestore());
      // The spy holds every memory that was used, so none is collected.
      const memories = () => new Set(allocate.mock.contexts.map((heap) => heap.memory));
      const bytes = () => [...memories()].reduce((sum, { buffer }) => sum + buffer.byteLength, 0);
      const totals = [];
      for (let i = 0; i < 20; i++) {
        const options = { ...TINY, nSteps: 2, nEpochs: 1, engine };
        const model = await new PPO2("MlpPolicy", "CartPole-v1", options).learn(2);
        model.predict([0, 0, 0, 0]);
        model.dispose();
        model.dispose();
        expect(() => model.predict([0, 0, 0, 0])).toThrow(/after dispose/);
        totals.push(bytes());
      }
      expect(totals[0] > 0).toBe(engine !== "tfjs");
      expect(totals[19]).toBe(totals[4]);
      expect(tf.memory().numTensors).toBe(before);
    },
  );
});

test("the steps that a hook keeps are never refilled, and hooks do not change a run", async () => {
  const train = async (callback) => {
    const env = await makeVecEnv("CartPole-v1", { nEnvs: 2, seed: 0 });
    const options = { learningStarts: 8, bufferSize: 99, policyKwargs: { netArch: [8] }, seed: 0 };
    return (await new DQN("MlpPolicy", env, options).learn(80, { callback })).getParameters();
  };
  const [kept, copies] = [[], []];
  const watched = await train(({ observations: { data }, dones }) => {
    kept.push([data, dones]);
    copies.push([data.slice(), dones.slice()]);
  });
  expect(kept).toEqual(copies);
  expect(await train(undefined)).toEqual(watched);
});

test("learn says where a callback goes, and that counters are never reset", async () => {
  const model = new A2C("MlpPolicy", "CartPole-v1");
  await expect(model.learn(1, () => {})).rejects.toThrow("learn(timesteps, { callback })");
  await expect(model.learn(1, { resetNumTimesteps: false })).rejects.toThrow("always go on");
});
