import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { A2C, VecFrameStack, VecNormalize, evaluatePolicy, loadModel, makeVecEnv } from "steady-rl";
import { plain, replayVecEnv } from "../../support/replay-env.js";
import { NUMBER, TINY } from "../../support/tasks.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const PLAY_BARE = `
import { loadModel, makeEnv } from "steady-rl";
const agent = (await loadModel(process.argv[1])).agent({ deterministic: true });
const env = makeEnv("Pendulum-v1", { maxEpisodeSteps: 5 });
const actions = [];
for (const seed of [3, undefined]) {
  agent.reset();
  for (let last = env.reset({ seed }); !last.truncated; last = env.step(actions.at(-1))) {
    actions.push([...agent.act(last.observation)]);
  }
}
console.log(JSON.stringify(actions));`;

const pendulums = (nEnvs, seed) =>
  makeVecEnv("Pendulum-v1", { nEnvs, seed, envOptions: { maxEpisodeSteps: 5 } });

describe.each([
  ["a stack around a normaliser", (env) => new VecFrameStack(new VecNormalize(env), 3)],
  ["a normaliser around a stack", (env) => new VecNormalize(new VecFrameStack(env, 3))],
])("a model trained under %s", (_, wrap) => {
  test("normalises a copy of a normalised observation only once", async () => {
    const env = wrap(await pendulums(2, 0));
    const model = await new A2C("MlpPolicy", env, TINY).learn(64);
    const valueOf = (observation) => model.inspect(observation).value;
    const observations = await env.reset();
    const row = observations.at(1);
    expect(valueOf(row)).toBeTypeOf("number");
    expect(valueOf(Array.from(row))).toBe(valueOf(row));
    expect(valueOf(structuredClone(row))).toBe(valueOf(row));

    // What is not a copy is still raw, however near it lies.
    const [near, nearer] = [1e-3, 1e-4].map((gap) => valueOf(row.with(8, row[8] + gap)));
    expect(Math.abs(nearer - valueOf(row))).toBeGreaterThan(10 * Math.abs(nearer - near));
  });

  test("acts the same on a bare env in a new process", async () => {
    const model = await new A2C("MlpPolicy", wrap(await pendulums(2, 0)), TINY).learn(64);
    const path = await model.save(join(temporaryFolder(), "model"));

    // These wrappers have other statistics than the model, which must use its own.
    const env = wrap(await pendulums(1, 3));
    const actions = [];
    for (let observations = await env.reset(); actions.length < 10;) {
      const { action } = model.predict(observations, { deterministic: true });
      actions.push(...plain(action));
      ({ observations } = await env.step(action));
    }
    const output = execFileSync(process.execPath, ["--input-type=module", "-e", PLAY_BARE, path]);
    expect(JSON.parse(output)).toEqual(actions);
    expect(new Set(actions.flat()).size).toBe(10);
  });

  test.each([
    ["bare", (env) => env],
    ["freshly wrapped", wrap],
  ])("resumes exactly on a %s env", async (_, rewrap) => {
    const whole = await new A2C("MlpPolicy", wrap(await pendulums(2, 0)), TINY).learn(96);
    const half = await new A2C("MlpPolicy", wrap(await pendulums(2, 0)), TINY).learn(48);
    const resumed = await loadModel(await half.serialize(), { env: rewrap(await pendulums(2, 9)) });
    expect((await resumed.learn(48)).getParameters()).toEqual(whole.getParameters());
  });
});

test("evaluation normalises by the training mean, changes no statistics and reports raw returns", async () => {
  const training = new VecNormalize(replayVecEnv(NUMBER, [[[4, 6, 4, 6, 5]]]));
  const model = await new A2C("MlpPolicy", training, TINY).learn(64);
  const before = training.obsRms.get();
  expect(before.mean[0]).toBeCloseTo(5, 1);

  const env = new VecNormalize(replayVecEnv(NUMBER, [[[100, 100, 100]]]));
  env.obsRms.set(before);
  expect((await evaluatePolicy(model, env, { nEvalEpisodes: 2 })).episodeRewards).toEqual([2, 2]);
  expect([training.obsRms.get(), env.obsRms.get()]).toEqual([before, before]);
});

test("two models that take turns on one env each keep their own statistics", async () => {
  const shared = new VecNormalize(await pendulums(1, 0));
  const first = await new A2C("MlpPolicy", shared, TINY).learn(16);
  const act = () => first.predict([1, 0, 0], { deterministic: true }).action;
  const action = act();
  await new A2C("MlpPolicy", shared, TINY).learn(160);
  expect(act()).toEqual(action);

  await first.learn(16);
  // Its own two resets and 32 steps.
  expect(shared.obsRms.count).toBeCloseTo(34, 2);
});
