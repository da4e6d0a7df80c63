import { join } from "node:path";
import { expect, test } from "vitest";
import { ExpertDataset, GAIL, loadModel, makeEnv } from "steady-rl";
import { cli } from "../../support/cli.js";
import { BALANCING } from "../../support/experts.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const BRIEF = {
  nSteps: 16,
  nEpochs: 1,
  policyKwargs: { netArch: [] },
  hiddenSizeAdversary: 4,
  seed: 0,
  threads: 1,
};
const create = (options, env = "CartPole-v1") =>
  new GAIL("MlpPolicy", env, { ...BRIEF, ...options });
const trained = async (options) => (await create(options).learn(64)).getParameters();

test("a dataset, its .npz file and its CSV file teach the same", async () => {
  const folder = temporaryFolder();
  const files = [
    await BALANCING.save(join(folder, "a.npz")),
    await BALANCING.saveCsv(join(folder, "a.csv")),
  ];
  const expected = await trained({ expertDataset: BALANCING });
  for (const expertDataset of files) expect(await trained({ expertDataset })).toEqual(expected);
});

test("the dataset is not saved: a loaded model predicts without it, and needs it to learn", async () => {
  const path = await BALANCING.save(join(temporaryFolder(), "a.npz"));
  const model = await create({ expertDataset: path }).learn(16);
  const loaded = await loadModel(await model.serialize(), { env: "CartPole-v1" });
  expect(loaded.options.expertDataset).toBeNull();
  expect(loaded.inspect([0, 0, 0, 1])).toEqual(model.inspect([0, 0, 0, 1]));
  await expect(loaded.learn(16)).rejects.toThrow(/expertDataset.*give it again/);
  loaded.setOptions({ expertDataset: BALANCING });
  expect((await loaded.learn(16)).numTimesteps).toBe(32);
});

test("the model's provenance has the dataset's", async () => {
  const dataset = new ExpertDataset({ ...BALANCING.steps, provenance: ["the expert's data"] });
  const model = await create({ expertDataset: dataset }).learn(16);
  expect(model.provenance).toContain("the expert's data");
});

test("an episode that does not say how it ended needs expertTerminated", async () => {
  const episode = { observations: [...BALANCING.observations], actions: [0, 0, 1, 1] };
  const expertDataset = ExpertDataset.fromEpisodes(makeEnv("CartPole-v1"), [episode]);
  await expect(trained({ expertDataset })).rejects.toThrow(/Episode 0 .* expertTerminated/);
  const expected = await trained({ expertDataset: BALANCING });
  expect(await trained({ expertDataset, expertTerminated: true })).toEqual(expected);
  expect(await trained({ expertDataset, expertTerminated: false })).not.toEqual(expected);
});

test("mistakes are named", async () => {
  await expect(create({}).learn(16)).rejects.toThrow(/no expertDataset/);
  expect(() => create({ expertDataset: [] })).toThrow(/needs an ExpertDataset, or the path/);
  expect(() => create({ gamma: 1 })).toThrow(/gamma/);
  expect(() => create({ timestepsPerBatch: 8 })).toThrow(/nSteps/);
  expect(() => create({}).setOptions({ hiddenSizeAdversary: 9 })).toThrow(/already built/);
  await expect(create({ expertDataset: BALANCING }, "Acrobot-v1").learn(16)).rejects.toThrow(
    /does not fit/,
  );
  await expect(trained({ expertDataset: join(temporaryFolder(), "gone.npz") })).rejects.toThrow(
    /gone\.npz/,
  );
});

test("a dataset that cannot be used is refused before any step is taken", async () => {
  const model = create({ expertDataset: join(temporaryFolder(), "gone.npz") });
  await expect(model.learn(16)).rejects.toThrow(/gone\.npz/);
  expect(model.numTimesteps).toBe(0);
  model.setOptions({ expertDataset: BALANCING });
  expect((await model.learn(16)).numTimesteps).toBe(16);
});

test("the command trains from a file, and resumes from another folder", async () => {
  const folder = temporaryFolder();
  await BALANCING.save(join(folder, "expert.npz"));
  const flags =
    "--algo gail --env CartPole-v1 --expert-dataset expert.npz --intrinsic-reward rnd --n-steps 32";
  expect(await cli(folder, `train ${flags} --timesteps 64 --out run`)).toMatchObject({ status: 0 });
  expect(await cli(join(folder, "run"), "train --resume --out . --timesteps 128")).toMatchObject({
    status: 0,
  });
  const model = await loadModel(join(folder, "run", "model.zip"));
  expect([model.numTimesteps, model.options.intrinsicReward.type]).toEqual([128, "rnd"]);
});
