import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { crc32 } from "node:zlib";
import { CheckpointCallback, PPO2, listCheckpoints } from "steady-rl";
import { describe, expect, test } from "vitest";
import { readCheckpoint, writeCheckpoint } from "../../lib/storage/index.js";
import { catchWarnings, failWith } from "../support/busy-files.js";
import { temporaryFolder } from "../support/temporary-folder.js";
import { cartPoleModel, episodesOf, tinyModel } from "../support/timed-envs.js";

async function savedSteps(folder) {
  return (await listCheckpoints(folder)).map(({ timesteps }) => timesteps).reverse();
}

test.each([
  [4, [100, 200, 300, 400]],
  [3, [102, 201, 300, 402]],
])("saveFreq 100 on %i envs saves four times in 400 timesteps", async (nEnvs, steps) => {
  const savePath = join(temporaryFolder(), "new", "saves");
  const callback = new CheckpointCallback({ saveFreq: 100, savePath, namePrefix: "ppo" });
  await tinyModel({ nEnvs }).learn(400, { callback });
  expect(readdirSync(savePath).sort()).toEqual(steps.map((step) => `ppo_${step}_steps.zip`));
  expect((await PPO2.load(join(savePath, `ppo_${steps[0]}_steps.zip`))).numTimesteps).toBe(
    steps[0],
  );
});

test("a resumed run keeps the rhythm and does not save its starting point again", async () => {
  const [first, second] = [temporaryFolder(), temporaryFolder()];
  await tinyModel().learn(40, {
    callback: new CheckpointCallback({ saveFreq: 15, savePath: first }),
  });
  const model = await PPO2.load(join(first, "rl_model_15_steps.zip"), { env: episodesOf(5) });
  await model.learn(undefined, {
    callback: new CheckpointCallback({ saveFreq: 15, savePath: second }),
  });
  expect(await savedSteps(second)).toEqual([30]);
});

test("saveEpisodes saves by episodes", async () => {
  const savePath = temporaryFolder();
  await tinyModel().learn(32, { callback: new CheckpointCallback({ saveEpisodes: 2, savePath }) });
  expect(await savedSteps(savePath)).toEqual([10, 20, 30]);
});

test("keepLast deletes only its own older files", async () => {
  const savePath = temporaryFolder();
  const others = ["notes.txt", "rl_model_b_4_steps.zip"];
  for (const name of others) writeFileSync(join(savePath, name), "");
  await tinyModel().learn(16, {
    callback: new CheckpointCallback({ saveFreq: 4, savePath, keepLast: 2 }),
  });
  expect(readdirSync(savePath).sort()).toEqual(
    [...others, "rl_model_12_steps.zip", "rl_model_16_steps.zip"].sort(),
  );
});

describe("in a folder that another run uses", () => {
  const names = (...steps) => steps.map((step) => `rl_model${step}_steps.zip`).sort();
  const saving = (savePath) => ({
    callback: new CheckpointCallback({ saveFreq: 4, savePath, keepLast: 2 }),
  });
  const load = (source) => PPO2.load(source, { env: episodesOf(5) });
  const contentsOf = (folder) =>
    Object.fromEntries(
      readdirSync(folder).map((name) => [name, crc32(readFileSync(join(folder, name)))]),
    );

  test("two runs at once, of one seed, each keep their own newest", async () => {
    catchWarnings();
    const folder = temporaryFolder();
    const gammas = [0.5, 0.9];
    await Promise.all(gammas.map((gamma) => tinyModel({ gamma }).learn(16, saving(folder))));
    expect(readdirSync(folder).sort()).toEqual(names("_12", "_16", ".run2_12", ".run2_16"));
    const saved = await Promise.all((await listCheckpoints(folder)).map(({ path }) => load(path)));
    expect(saved.map(({ options }) => options.gamma).sort()).toEqual([0.5, 0.5, 0.9, 0.9]);
  });

  test.each([
    ["a new run", 0, [".run2_12", ".run2_16"]],
    ["a model trained a little elsewhere", 8, [".run2_20", ".run2_24"]],
    ["a model trained as far elsewhere", 16, ["_28", "_32"]],
    ["a model trained further elsewhere", 40, ["_52", "_56"]],
  ])("%s leaves the first run's files as they are, and is listed first", async (_, steps, own) => {
    catchWarnings();
    const folder = temporaryFolder();
    await tinyModel().learn(16, saving(folder));
    const before = contentsOf(folder);
    const other = await load(await (await tinyModel().learn(steps)).serialize());
    await other.learn(16, saving(folder));
    expect(contentsOf(folder)).toMatchObject(before);
    expect(readdirSync(folder).sort()).toEqual(names("_12", "_16", ...own));
    expect(basename((await listCheckpoints(folder))[0].path)).toBe(names(own[1])[0]);
  });

  test("each of two runs, resumed, prunes its own earlier checkpoints", async () => {
    catchWarnings();
    const folder = temporaryFolder();
    await tinyModel().learn(16, saving(folder));
    const second = await tinyModel().learn(8, saving(folder));
    await (await load(join(folder, "rl_model_16_steps.zip"))).learn(8, saving(folder));
    await (await load(await second.serialize())).learn(8, saving(folder));
    expect(readdirSync(folder).sort()).toEqual(names("_20", "_24", ".run2_12", ".run2_16"));
  });

  test("two branches of one checkpoint are two runs", async () => {
    catchWarnings();
    const folder = temporaryFolder();
    const base = await (await tinyModel().learn(8, saving(folder))).serialize();
    await (await load(base)).learn(8, saving(folder));
    const before = contentsOf(folder);
    await (await load(base)).learn(16, saving(folder));
    await (await (await load(base)).learn(32)).learn(16, saving(folder));
    expect(contentsOf(folder)).toMatchObject(before);
    expect(readdirSync(folder).sort()).toEqual(
      names("_12", "_16", ".run2_20", ".run2_24", ".run2_52", ".run2_56"),
    );
  });

  test("a file that appears under the next name, as from another machine, is not replaced", async () => {
    const folder = temporaryFolder();
    const theirs = join(folder, "rl_model_8_steps.zip");
    const onStep = ({ numTimesteps }) => numTimesteps === 6 && writeFileSync(theirs, "theirs");
    await tinyModel().learn(8, {
      callback: [(event) => void onStep(event), saving(folder).callback],
    });
    expect(readFileSync(theirs, "utf8")).toBe("theirs");
    expect(readdirSync(folder).sort()).toEqual(names("_4", "_8", ".run2_8"));
  });

  test("checkpoints without a lineage are pruned by the run that goes on from them", async () => {
    const folder = temporaryFolder();
    await cartPoleModel().learn(32, saving(folder));
    for (const { path } of await listCheckpoints(folder)) {
      const state = await readCheckpoint(path);
      delete state.log.lineage;
      await writeCheckpoint(path, state);
    }
    const resumed = await PPO2.load(join(folder, "rl_model_32_steps.zip"), { env: "CartPole-v1" });
    await resumed.learn(32, saving(folder));
    expect(readdirSync(folder).sort()).toEqual(names("_60", "_64"));
  });
});

test("an old checkpoint that cannot be deleted goes the next time", async () => {
  const savePath = temporaryFolder();
  failWith("EBUSY", "rm", /_4_steps/, 1);
  await tinyModel().learn(16, {
    callback: new CheckpointCallback({ saveFreq: 4, savePath, keepLast: 1 }),
  });
  expect(await savedSteps(savePath)).toEqual([16]);
});

test.each([
  [{ savePath: "x" }, /neither of saveFreq/],
  [{ savePath: "x", saveFreq: 1, saveEpisodes: 1 }, /both of saveFreq/],
  [{ saveFreq: 1 }, /given no savePath but needs a path/],
  [{ savePath: "x", saveFreq: 0 }, /given 0 as saveFreq/],
  [{ savePath: "x", save_freq: 1 }, /Use "saveFreq"/],
  [{ savePath: "x", saveFreq: 1, namePrefix: "../y" }, /without slashes/],
])("the options %o are refused", (options, message) => {
  expect(() => new CheckpointCallback(options)).toThrow(message);
});
