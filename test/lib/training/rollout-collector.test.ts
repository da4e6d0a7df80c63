import { expect, test } from "vitest";
import { A2C, ACER, Box, DQN, Discrete, DummyVecEnv, EnvError } from "steady-rl";
import { SavedState } from "../../../lib/storage/saved-state.js";
import { expectNear } from "../../support/reference.js";
import { Script } from "../../support/tasks.js";
import { IDENTITY_CRITIC, trainerOf } from "../../support/trainers.js";

/** A trainer after `count` steps of `script`, with a critic that values observation x at x. */
async function collect(script, options, count = options.nSteps) {
  const env = new DummyVecEnv([() => script]);
  const trainer = trainerOf(A2C, env, { policyKwargs: { netArch: [] }, ...options });
  const { collector, store } = trainer;
  store.set(IDENTITY_CRITIC, false);
  collector.observe(await env.reset());
  let result;
  for (let step = 0; step < count; step++) {
    result = await env.step(await collector.act());
    await collector.store(result);
  }
  if (collector.isFull) await collector.finish();
  return { ...trainer, result };
}

test.each([
  // 1 + 0.9 · V(5)
  [{ truncated: true }, 5.5],
  [{ terminated: true }, 1],
  [{ terminated: true, truncated: true }, 1],
])(
  "an episode that ends with %o returns %d, and is recorded with reward 1",
  async (end, expected) => {
    const script = new Script([{ observation: [5], reward: 1, ...end }]);
    const { rollout, result } = await collect(script, { nSteps: 1, gamma: 0.9 });
    expectNear(rollout.slots.returns.data, [expected]);
    expect(result.infos[0].episode.reward).toBe(1);
    expect(result.rewards[0]).toBe(1);
  },
);

test.each([
  ["A2C", A2C, { nSteps: 4 }],
  ["ACER", ACER, { nSteps: 4 }],
  ["DQN", DQN, {}],
])("%s blames the env for a NaN at a time limit, and can go on", async (_, Class, options) => {
  const last = { observation: [NaN], truncated: true };
  const scripts = [new Script([{}, {}, { truncated: true }]), new Script([{}, last])];
  const env = new DummyVecEnv(scripts.map((script) => () => script));
  const model = new Class("MlpPolicy", env, { policyKwargs: { netArch: [] }, ...options });
  const failure = model.learn(8);
  await expect(failure).rejects.toThrow(EnvError);
  await expect(failure).rejects.toThrow(/Env 1 ended an episode on an observation with NaN/);
  last.observation = [1];
  expect((await model.learn(8)).stopReason).toBe("timesteps");
  model.dispose();
});

test("returns stop at a termination, and the last one is bootstrapped", async () => {
  const steps = [{ reward: 1 }, { reward: 4, terminated: true }, { reward: 2, observation: [8] }];
  const { rollout } = await collect(new Script(steps), { nSteps: 3, gamma: 0.5, gaeLambda: 1 });
  // [1 + 0.5 · 4, 4, 2 + 0.5 · 8]
  expect([...rollout.slots.returns.data]).toEqual([3, 4, 6]);
});

test("an episode that is lost in mid-rollout counts as truncated, also after a save", async () => {
  const options = { nSteps: 3, gamma: 0.5 };
  const before = await collect(new Script([{ reward: 1, observation: [6] }]), options, 1);
  const { collector, rollout } = await collect(new Script(), options, 0);
  collector.setState(new SavedState(before.collector.getState()));
  await collector.cutEpisodes();
  await collector.cutEpisodes();
  expect([rollout.rewards[0], rollout.dones[0], rollout.position]).toEqual([1 + 0.5 * 6, 1, 1]);
});

test("Box actions are clipped for the env, and stored as they were sampled", async () => {
  const script = new Script([{}], new Box({ low: -0.1, high: 0.2, shape: [1] }));
  const { rollout } = await collect(script, { nSteps: 32 });
  const stored = [...rollout.slots.actions.data];
  const clip = (x) => Math.fround(Math.min(0.2, Math.max(-0.1, x)));
  expect(Math.max(...stored)).toBeGreaterThan(0.5);
  expect(script.actions.map(([action]) => action)).toEqual(stored.map(clip));
  // The mean is 0 and the standard deviation 1.
  const density = (x) => -0.5 * x * x - 0.5 * Math.log(2 * Math.PI);
  expectNear(rollout.slots.oldLogProbs.data, stored.map(density));
});

test("Discrete actions count from the space's start", async () => {
  const script = new Script([{}], new Discrete(3, { start: -1 }));
  await collect(script, { nSteps: 64 });
  expect(new Set(script.actions)).toEqual(new Set([-1, 0, 1]));
});
