import { expect, test } from "vitest";
import { Batch, DQN, SAC, TD3, UsageError, VecNormalize, makeEnv, makeVecEnv } from "steady-rl";
import BitFlipping from "../../support/bit-flipping.js";
import { CueRecall } from "../../support/cue-recall.js";
import { openModel } from "../../support/off-policy.js";
import { MaskedQuiz, Script } from "../../support/tasks.js";

const OPTIONS = {
  batchSize: 8,
  learningStarts: 5,
  policyKwargs: { netArch: [8] },
};
const create = (Class, env, options) =>
  openModel(Class, "MlpPolicy", env, {
    ...OPTIONS,
    ...(Class === DQN && { scheduleTimesteps: 60 }),
    ...options,
  }).model;
const STEP = { observation: [0], action: 0, reward: 1, nextObservation: [0], terminated: false };

/** The loop of the manual. Returns the observation to go on from. */
async function loop(model, env, steps, observation = env.reset({ seed: 0 }).observation) {
  for (let step = 0; step < steps; step++) {
    const action = model.explore(observation);
    const { observation: nextObservation, reward, terminated, truncated } = env.step(action);
    model.remember({ observation, action, reward, nextObservation, terminated, truncated });
    await model.trainStep();
    observation = terminated || truncated ? env.reset().observation : nextObservation;
  }
  return observation;
}

test.each([
  [
    TD3,
    () => makeEnv("Pendulum-v1", { maxEpisodeSteps: 9 }),
    { actionNoise: { type: "ornsteinUhlenbeck", sigma: 1 } },
  ],
  [
    DQN,
    () => new CueRecall({ blanks: 7 }),
    { sequenceLength: 2, burnIn: 0, policyKwargs: { core: "gru", lstmHiddenSize: 3, netArch: [] } },
  ],
])(
  "%o counts the steps of a user's loop, which resumes exactly in mid-episode",
  async (Class, newEnv, options) => {
    const whole = create(Class, newEnv(), options);
    await loop(whole, newEnv(), 40);
    expect([whole.numTimesteps, whole.numEpisodes, whole.replayBuffer.size]).toEqual([40, 4, 40]);

    const [half, env] = [create(Class, newEnv(), options), newEnv()];
    const observation = await loop(half, env, 20);
    const resumed = await Class.load(await half.serialize());
    await loop(resumed, env, 20, observation);
    expect(resumed.getParameters()).toEqual(whole.getParameters());
    expect(half.getParameters()).not.toEqual(whole.getParameters());
  },
);

test("trainStep waits for learningStarts, and goes on with the optimizer of learn()", async () => {
  const model = create(DQN, new Script());
  for (let i = 0; i < 5; i++) {
    expect(await model.trainStep()).toBeUndefined();
    model.remember(STEP);
  }
  expect(await model.trainStep()).toMatchObject({ nUpdates: 1, loss: expect.any(Number) });
  await model.learn(8);
  expect((await model.trainStep()).nUpdates).toBe(4);
});

test("the target network moves on also when a loop only trains", async () => {
  const model = create(DQN, new Script(), { targetUpdateInterval: 3, learningStarts: 0 });
  const target = () => model.getParameters()["q_net_target.value_net.bias"].data[0];
  model.replayBuffer.add(STEP);
  const seen = [];
  for (let i = 0; i < 7; i++) seen.push(await model.trainStep().then(target));
  expect(seen.map((x) => seen.indexOf(x))).toEqual([0, 0, 0, 3, 3, 3, 6]);
});

test("a loop on a normalised VecEnv stores raw values, with each env's episode apart", async () => {
  const env = new VecNormalize(await makeVecEnv("Pendulum-v1", { nEnvs: 2, seed: 0 }));
  const model = create(SAC, env);
  let observations = await env.reset();
  for (let step = 0; step < 3; step++) {
    const before = env.getOriginalObs();
    const actions = model.explore(observations);
    const result = await env.step(actions);
    for (const envIndex of [0, 1]) {
      model.remember({
        envIndex,
        observation: observations.at(envIndex),
        action: actions.at(envIndex),
        reward: result.rewards[envIndex],
        nextObservation: result.observations.at(envIndex),
        terminated: false,
      });
      expect(model.replayBuffer.at(-1)).toMatchObject({
        observation: before.at(envIndex),
        reward: Math.fround(env.getOriginalReward()[envIndex]),
      });
    }
    expect(actions).toBeInstanceOf(Batch);
    observations = result.observations;
  }
  expect([...model.replayBuffer].some((transition) => transition.truncated)).toBe(false);
});

test("an env that overwrites its observation still gives the one before each step", async () => {
  const model = create(DQN, new BitFlipping());
  await loop(model, new BitFlipping(), 12);
  for (const { observation, action, nextObservation } of model.replayBuffer) {
    const flipped = observation.achievedGoal.map((bit, i) => bit ^ nextObservation.achievedGoal[i]);
    expect([...flipped]).toEqual([0, 1, 2, 3].map((i) => Number(i === action)));
  }
  expect(model.replayBuffer.size).toBe(12);
});

test("normalised observations are never stored as another kind than the model acted on", async () => {
  const env = new VecNormalize(await makeVecEnv("Pendulum-v1", { nEnvs: 2, seed: 0 }));
  const observation = (await env.reset()).at(0);
  const nextObservation = (await env.step([[0], [0]])).observations.at(0);
  const transition = { ...STEP, action: [0], observation, nextObservation };
  const copies = { observation: [...observation], nextObservation: [...nextObservation] };
  expect(() => create(SAC, env).remember({ ...transition, ...copies })).toThrow(/normalised twice/);

  const withoutNormalizer = create(SAC, "Pendulum-v1");
  withoutNormalizer.remember(transition);
  expect([...withoutNormalizer.replayBuffer.at(0).observation]).toEqual(copies.observation);
});

test("one recurrent state serves envs in turn, but not two running episodes", () => {
  const policyKwargs = { core: "gru", lstmHiddenSize: 3, netArch: [] };
  const model = create(DQN, new Script(), { policyKwargs });
  const step = (envIndex, terminated) =>
    model.remember({ ...STEP, action: model.explore([0]), envIndex, terminated });
  step(0, true);
  step(1, false);
  expect(() => step(0, false)).toThrow(/env 1's episode.*Batch/);
});

test("explore keeps to a mask, and asks for one once the model has trained with them", async () => {
  const model = create(DQN, new MaskedQuiz(), { explorationFinalEps: 0.5 });
  await model.learn(60);
  const actions = Array.from({ length: 100 }, () => model.explore(0, { actionMask: [0, 1, 0, 1] }));
  expect(new Set(actions)).toEqual(new Set([1, 3]));
  expect(() => model.explore(0)).toThrow(/actionMask/);
  const transition = { ...STEP, observation: 0, action: 1, nextObservation: 0 };
  expect(() => model.remember(transition)).toThrow(/actionMask and nextActionMask/);
  model.remember({ ...transition, actionMask: [0, 1, 0, 1], nextActionMask: [1, 0, 0, 0] });
  expect([...model.replayBuffer.at(-1).nextActionMask]).toEqual([1, 0, 0, 0]);
});

test("misuse is refused", async () => {
  const endless = create(DQN, new Script(), { scheduleTimesteps: null });
  expect(() => endless.explore([0])).toThrow(/ε.*scheduleTimesteps/);
  const model = create(DQN, new Script(), { learningStarts: 0 });
  expect(() => model.explore([NaN])).toThrow(/NaN/);
  expect(() => model.remember([0], 1, 1, [0], false)).toThrow(/needs an object/);
  model.remember(STEP);
  const running = model.trainStep();
  await expect(model.trainStep()).rejects.toThrow(/while trainStep\(\) is running/);
  await running;
  model.dispose();
  for (const call of [
    () => model.explore([0]),
    () => model.remember(STEP),
    () => model.replayBuffer,
  ])
    expect(call).toThrow(UsageError);
});
