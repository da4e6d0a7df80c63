import {
  Box,
  DummyVecEnv,
  PPO2,
  SpaceError,
  TimeLimit,
  VecFrameStack,
  VecNormalize,
  evaluatePolicy,
  makeEnv,
  makeVecEnv,
} from "steady-rl";
import { expect, test, vi } from "vitest";
import { MaskedQuiz, Script, TINY } from "../../support/tasks.js";
import { cartPoleModel, episodesOf, paying, tinyModel } from "../../support/timed-envs.js";

test("it reports the mean and deviation of whole episodes", async () => {
  expect(await evaluatePolicy(tinyModel(), paying(1, 5), { nEvalEpisodes: 4 })).toEqual({
    meanReward: 3,
    stdReward: 2,
    episodeRewards: [1, 5, 1, 5],
    episodeLengths: [1, 1, 1, 1],
  });
});

test.each([true, false])("short episodes are not favoured (autoReset %s)", async (autoReset) => {
  const env = new DummyVecEnv([() => episodesOf(1), () => episodesOf(10)], { autoReset });
  const { episodeLengths } = await evaluatePolicy(tinyModel(), env, { nEvalEpisodes: 5 });
  expect(episodeLengths).toEqual([1, 1, 1, 10, 10]);
});

test("more envs than episodes give just that many", async () => {
  const env = new DummyVecEnv([3, 2, 1].map((length) => () => episodesOf(length)));
  expect((await evaluatePolicy(tinyModel(), env, { nEvalEpisodes: 2 })).episodeLengths).toEqual([
    2, 3,
  ]);
});

test("an id, a function, an env and a VecEnv give the same seeded episodes", async () => {
  const model = cartPoleModel();
  const options = { seed: 3, deterministic: false };
  const expected = await evaluatePolicy(model, "CartPole-v1", options);
  for (const env of [
    () => makeEnv("CartPole-v1"),
    makeEnv("CartPole-v1"),
    await makeVecEnv("CartPole-v1"),
  ]) {
    expect(await evaluatePolicy(model, env, options)).toEqual(expected);
  }
  expect(await evaluatePolicy(model, "CartPole-v1", { ...options, seed: 4 })).not.toEqual(expected);
});

test("it closes an env that it made, and no other", async () => {
  let closed = 0;
  const make = () => Object.assign(paying(1), { close: () => void closed++ });
  await evaluatePolicy(tinyModel(), make());
  expect(closed).toBe(0);
  await evaluatePolicy(tinyModel(), make);
  expect(closed).toBe(1);
});

test("evaluating in the middle of training changes no weight", async () => {
  const [plain, watched] = [cartPoleModel(), cartPoleModel()];
  await plain.learn(96);
  const onUpdate = () => evaluatePolicy(watched, "CartPole-v1", { deterministic: false });
  await watched.learn(96, { callback: { onUpdate } });
  expect(watched.getParameters()).toEqual(plain.getParameters());
});

test("after evaluating on the bare env that it trains on, a model starts new episodes", async () => {
  const env = makeEnv("CartPole-v1");
  const model = await new PPO2("MlpPolicy", env, { ...TINY, batchSize: 8 }).learn(8);
  await evaluatePolicy(model, env, { nEvalEpisodes: 1 });
  const episodes = [];
  const onEpisodeEnd = ({ episode, numTimesteps }) =>
    episodes.push([episode.length, numTimesteps - 8]);
  await model.learn(800, { maxEpisodes: 1, callback: { onEpisodeEnd } });
  expect(episodes[0][0]).toBe(episodes[0][1]);
});

test("it uses the model's statistics, changes none, and reports raw returns", async () => {
  const showing = (value) => {
    const env = episodesOf(2, { observation: [value], reward: 50 });
    env.reset = () => ({ observation: [value] });
    env.actionSpace = new Box({ low: -9, high: 9, shape: [1] });
    return env;
  };
  const training = new VecNormalize(new DummyVecEnv([() => showing(5)]), { clipObs: 1e6 });
  const model = await new PPO2("MlpPolicy", new VecFrameStack(training, 2), {
    ...TINY,
    batchSize: 8,
  }).learn(16);
  const bare = showing(100);
  const wrapped = new VecNormalize(new DummyVecEnv([() => bare]));
  const statistics = () => [training, wrapped].map(({ normalizer }) => normalizer.getStatistics());
  const before = statistics();

  expect((await evaluatePolicy(model, wrapped, { nEvalEpisodes: 2 })).episodeRewards).toEqual([
    100, 100,
  ]);
  expect(statistics()).toEqual(before);
  const agent = model.agent({ deterministic: true });
  const episode = [agent.act([100]), agent.act([100])];
  expect(bare.actions).toEqual([...episode, ...episode]);
});

test("it obeys masks, and reports successes", async () => {
  const model = new PPO2("MlpPolicy", new MaskedQuiz(), { ...TINY, batchSize: 8 });
  const options = { nEvalEpisodes: 50, deterministic: false };
  expect((await evaluatePolicy(model, new MaskedQuiz(), options)).episodeLengths).toHaveLength(50);

  const env = new Script(
    [true, false, false, false].map((isSuccess) => ({ terminated: true, info: { isSuccess } })),
  );
  expect((await evaluatePolicy(tinyModel(), env, { nEvalEpisodes: 4 })).successRate).toBe(0.25);
});

test("a signal ends an episode that never would", async () => {
  const signal = AbortSignal.timeout(1);
  await expect(evaluatePolicy(tinyModel(), new Script(), { signal })).rejects.toThrow(/timeout/);
});

test("bad input is refused", async () => {
  await expect(evaluatePolicy(cartPoleModel(), "Pendulum-v1")).rejects.toThrow(SpaceError);
  await expect(evaluatePolicy(tinyModel(), "CartPole-v1")).rejects.toThrow(/observation space/);
  await expect(evaluatePolicy(Promise.resolve(), "CartPole-v1")).rejects.toThrow(/is a Promise/);
  await expect(evaluatePolicy(tinyModel(), paying(1), { nEvalEpisodes: 0 })).rejects.toThrow(
    /given 0 as nEvalEpisodes/,
  );
});

test("an episode of over a million steps is played out, with a warning", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementationOnce(() => {});
  const env = new TimeLimit(new Script([{}]), 1_000_001);
  const { episodeLengths } = await evaluatePolicy(tinyModel(), env, { nEvalEpisodes: 1 });
  expect(episodeLengths).toEqual([1_000_001]);
  expect(warn.mock.calls[0][0]).toMatch(/after 1,000,000 steps.*up to 100,000,000 steps/);
  warn.mockRestore();
});

test("an episode that never ends is an error that says what to do", async () => {
  await expect(evaluatePolicy(tinyModel(), new Script([{}]), { stepLimit: 1000 })).rejects.toThrow(
    /not ended after 1,000 steps.*maxEpisodeSteps.*stepLimit/,
  );
});

test("stepLimit counts each episode apart, and only those that are owed", async () => {
  const play = (stepLimit, ...envs) =>
    evaluatePolicy(tinyModel(), new DummyVecEnv(envs), { nEvalEpisodes: 2, stepLimit });
  const five = () => episodesOf(5);
  expect((await play(5, five)).episodeLengths).toEqual([5, 5]);
  await expect(play(4, five)).rejects.toThrow(/after 4 steps/);
  expect((await play(5, five, five, () => episodesOf(9))).episodeLengths).toEqual([5, 5]);
});
