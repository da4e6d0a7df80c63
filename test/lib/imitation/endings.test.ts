import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { A2C, DatasetError, ExpertDataset } from "steady-rl";
import { expect, test } from "vitest";
import { Script, TINY } from "../../support/tasks.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { unzip, zip } from "../../support/zip-files.js";

const EPISODE = { observations: [0, 1, 2], actions: [0, 1], rewards: [0, 7] };
const datasetOf = (...flags) =>
  ExpertDataset.fromEpisodes(
    new Script(),
    flags.map((terminated) => ({ ...EPISODE, terminated })),
  );
const reloaded = async (dataset) =>
  ExpertDataset.load(await dataset.save(join(temporaryFolder(), "expert")));
const endings = (dataset) =>
  Array.from(
    dataset.transitions(),
    (step) => `${step.reward} ${+step.terminated}${+step.truncated}`,
  );

test("transitions need to be told how each episode ended, before any is given", async () => {
  expect(endings(datasetOf(true, false))).toEqual(["0 00", "7 10", "0 00", "7 01"]);
  const dataset = datasetOf(true, undefined);
  expect(() => dataset.transitions().next()).toThrow(/Episode 1 does not say how it ended/);
  const folder = temporaryFolder();
  await expect(dataset.saveCsv(join(folder, "steps"))).rejects.toThrow(DatasetError);
  expect(readdirSync(folder)).toEqual([]);
});

test("an end state keeps its reward without a last observation", async () => {
  const episodes = [true, false].map((terminated) => ({
    ...EPISODE,
    observations: [0, 1],
    terminated,
  }));
  const dataset = ExpertDataset.fromEpisodes(new Script(), episodes);
  for (const one of [dataset, await reloaded(dataset)]) {
    expect(endings(one)).toEqual(["0 00", "7 10", "0 01"]);
  }
});

test("cloning does not need it, and neither does a last step without an action", async () => {
  const { history } = await new A2C("MlpPolicy", new Script(), TINY).pretrain(datasetOf(undefined));
  expect(history).toHaveLength(10);
  const unlabelled = ExpertDataset.fromEpisodes(new Script(), [{ ...EPISODE, actions: [0, null] }]);
  expect(endings(unlabelled)).toEqual(["0 01"]);
});

test("what was not said stays unknown in a copy and in a file", async () => {
  const mixed = datasetOf(false).concat(datasetOf(undefined));
  for (const dataset of [mixed, await reloaded(mixed), await reloaded(datasetOf(undefined))]) {
    expect(() => endings(dataset.filter(() => true))).toThrow(/does not say how it ended/);
  }
  expect(endings((await reloaded(mixed)).filter(({ index }) => index === 0))).toEqual([
    "0 00",
    "7 01",
  ]);
});

test("another library's file without the flags can be cloned, but gives no transitions", async () => {
  const path = await datasetOf(true).save(join(temporaryFolder(), "expert"));
  const { "terminated.npy": flags, ...files } = await unzip(readFileSync(path));
  expect(flags).toBeDefined();
  const dataset = await ExpertDataset.load(await zip(files));
  expect(dataset.size).toBe(2);
  expect(() => endings(dataset)).toThrow(/the array terminated/);
});

test("episodes keep their endings beside others that have no last observation", async () => {
  const open = ExpertDataset.fromEpisodes(new Script(), [{ ...EPISODE, observations: [0, 1] }]);
  const joined = await reloaded(open.concat(datasetOf(true)));
  expect(endings(joined)).toEqual(["0 01", "0 00", "7 10"]);
});
