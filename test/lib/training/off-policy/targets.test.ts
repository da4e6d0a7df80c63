import { describe, expect, test } from "vitest";
import { DQN, Discrete, SAC, makeVecEnv } from "steady-rl";
import { openModel } from "../../../support/off-policy.js";
import { ENGINES } from "../../../support/reference.js";
import { SMALL, create, setAll } from "../../../support/small-models.js";
import { Script } from "../../../support/tasks.js";

describe.each(ENGINES)("targets on %s", (engine) => {
  const ONLINE = "q_net.q_net.0.bias";
  const TARGET = "q_net_target.q_net.0.bias";
  const transition = {
    observation: [0],
    action: 1,
    reward: 0,
    nextObservation: [0],
    terminated: false,
  };

  /** The Huber loss of an error above 1 is that error less a half. */
  test.each([
    // The target network's best is 30, its value of the network's best is 20, and Q is 2.
    [{ doubleQ: false }, undefined, 0.5 * 30 - 2],
    [{ doubleQ: true }, undefined, 0.5 * 20 - 2],
    [{ doubleQ: false }, [0, 1, 1], 0.5 * 20 - 2],
    [{ doubleQ: true }, [1, 1, 0], 0.5 * 10 - 2],
  ])("DQN with %o and the next mask %o", async (options, nextActionMask, error) => {
    const model = create(DQN, new Script([{}], new Discrete(3)), {
      ...options,
      engine,
      gamma: 0.5,
      scheduleTimesteps: 9,
      policyKwargs: { netArch: [], dueling: false },
    });
    setAll(model, { [ONLINE]: [1, 2, 3], [TARGET]: [30, 10, 20] });
    model.remember({ ...transition, nextActionMask });
    expect((await model.trainStep()).loss).toBeCloseTo(error - 0.5, 5);
  });

  test("discrete SAC takes the expectation over the allowed actions", async () => {
    const model = create(SAC, new Script([{}], new Discrete(3)), {
      engine,
      gamma: 0.5,
      entCoef: "auto_2",
    });
    setAll(model, {
      "actor.action_net.bias": [0, Math.log(3), 50],
      "critic_target.qf0.0.bias": [4, 9, 1000],
      "critic_target.qf1.0.bias": [5, 8, 1000],
      log_ent_coef: [Math.log(2)],
    });
    model.remember({ ...transition, actionMask: [1, 1, 0], nextActionMask: [1, 1, 0] });
    const entropy = -(0.25 * Math.log(0.25) + 0.75 * Math.log(0.75));
    const target = 0.5 * (0.25 * 4 + 0.75 * 8 + 2 * entropy);
    const { criticLoss, actorLoss, entCoefLoss } = await model.trainStep();
    expect(criticLoss).toBeCloseTo(target ** 2, 3);
    expect(actorLoss).toBeCloseTo(-2 * entropy, 2);
    expect(entCoefLoss).toBeCloseTo(Math.log(2) * (entropy - 0.5 * Math.log(2)), 5);
  });

  test("a recurrent DQN's loss is that of its values when it plays the episode", async () => {
    const steps = [1, -2, 3].map((x, i) => ({
      observation: [x],
      reward: 0.1 * x,
      truncated: i === 2,
    }));
    const opened = openModel(DQN, "MlpLstmPolicy", new Script(steps), {
      ...SMALL,
      engine,
      trainFreq: 3,
      learningRate: 0,
      sequenceLength: 2,
      burnIn: 2,
      prioritizedReplay: true,
      policyKwargs: { netArch: [], lstmHiddenSize: 3 },
    });
    const model = await opened.model.learn(3);
    const { trainer } = opened;
    let state = null;
    const values = [0, 1, -2, 3].map((x) => {
      const options = { state, episodeStart: state === null };
      const { qValues } = model.inspect([x], options);
      ({ state } = model.predict([x], options));
      return qValues;
    });
    const errors = Array.from(model.replayBuffer, ({ action, reward }, i) =>
      Math.abs(reward + 0.99 * Math.max(...values[i + 1]) - values[i][action]),
    );
    const { weights, input } = trainer.sampler.slots;
    const rows = [...weights.data.keys()].filter((row) => weights.data[row] > 0);
    expect(rows.length).toBeGreaterThan(8);
    for (const row of rows) {
      const step = [0, 1, -2].indexOf(input.observations[0].data[row]);
      expect(trainer.sampler.errors.data[row]).toBeCloseTo(errors[step], 5);
    }
  });
});

describe("DQN", () => {
  test("a dueling head adds the value to the centred advantages", () => {
    const model = create(DQN, new Script([{}], new Discrete(3)));
    setAll(model, { "q_net.q_net.0.bias": [1, 2, 6], "q_net.value_net.bias": [10] });
    expect([...model.inspect([0]).qValues]).toEqual([8, 9, 13]);
  });

  test("the target starts as the network, and moves by tau once in each interval of timesteps", async () => {
    const model = create(DQN, await makeVecEnv(() => new Script(), { nEnvs: 3 }), {
      tau: 0.5,
      targetUpdateInterval: 4,
      trainFreq: 2,
      learningRate: 0,
    });
    const bias = (network) => model.getParameters()[`${network}.q_net.0.bias`].data[0];
    expect(bias("q_net_target")).toBe(bias("q_net"));
    setAll(model, { "q_net.q_net.0.bias": [16] });
    const seen = [];
    await model.learn(18, { callback: { onUpdate: () => void seen.push(bias("q_net_target")) } });
    // After 6, 12 and 18 timesteps it has moved 1, 3 and 4 times.
    expect(seen).toEqual([8, 14, 15]);
  });

  test("a truncated episode's last mask reaches the target", async () => {
    const env = new Script([{ truncated: true }], new Discrete(3));
    env.actionMask = () => (env.actions.length === env.resets ? [0, 0, 1] : [1, 1, 0]);
    const { model, sample } = openModel(DQN, "MlpPolicy", env, SMALL);
    await model.learn(4);
    for (const { nextMask } of await sample()) expect(nextMask).toEqual([0, 0, 1]);
  });
});
