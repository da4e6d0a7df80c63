import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CheckpointCallback, PPO2, listCheckpoints } from "steady-rl";
import { expect, onTestFinished, test, vi } from "vitest";
import { temporaryFolder } from "../support/temporary-folder.js";
import { episodesOf, tinyModel } from "../support/timed-envs.js";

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

test.each([
  ["a new run", 0, [4, 8], [12, 16, 4, 8]],
  ["a run resumed from an earlier file", 8, [4, 8, 12, 16], [12, 16]],
  ["a run resumed from the last file", 16, [4, 8, 12, 16, 20, 24], []],
])("%s sets aside the checkpoints that are ahead of it", async (_, from, listed, setAside) => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const savePath = temporaryFolder();
  const callback = new CheckpointCallback({ saveFreq: 4, savePath });
  await tinyModel().learn(16, { callback });
  const model = from
    ? await PPO2.load(join(savePath, `rl_model_${from}_steps.zip`), { env: episodesOf(5) })
    : tinyModel();
  await model.learn(8, { callback });

  expect(await savedSteps(savePath)).toEqual(listed);
  const moved = readdirSync(savePath, { recursive: true }).flatMap(
    (name) => /^superseded.*_(\d+)_steps/.exec(name)?.[1] ?? [],
  );
  expect(moved.sort().map(Number)).toEqual(setAside);
  expect(warn).toHaveBeenCalledTimes(setAside.length > 0 ? 1 : 0);
});

test.each([
  [{ savePath: "x" }, /neither of saveFreq/],
  [{ savePath: "x", saveFreq: 1, saveEpisodes: 1 }, /both of saveFreq/],
  [{ saveFreq: 1 }, /savePath is undefined but must be a path/],
  [{ savePath: "x", saveFreq: 0 }, /saveFreq is 0/],
  [{ savePath: "x", save_freq: 1 }, /Did you mean "saveFreq"/],
  [{ savePath: "x", saveFreq: 1, namePrefix: "../y" }, /without slashes/],
])("the options %o are refused", (options, message) => {
  expect(() => new CheckpointCallback(options)).toThrow(message);
});
