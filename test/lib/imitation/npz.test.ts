import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DatasetError, ExpertDataset, Random, makeEnv, recordExpert } from "steady-rl";
import { expect, test } from "vitest";
import { decodeNpy, encodeNpy } from "../../../lib/imitation/files/npy.js";
import { FormatError } from "../../../core/file-format.js";
import { MaskedQuiz } from "../../support/tasks.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { unzip, zip } from "../../support/zip-files.js";

const npy = (shape, data) => Buffer.concat(encodeNpy({ shape, data }));
const edited = (file, from, to) => Buffer.from(file.toString("latin1").replace(from, to), "latin1");

/** Three steps in two episodes, laid out as Stable-Baselines 2 does. */
const SB2 = {
  "obs.npy": npy(
    [3, 4],
    Float64Array.from({ length: 12 }, (_, i) => i),
  ),
  "actions.npy": npy([3, 1], Int32Array.of(0, 0, 0)),
  "rewards.npy": npy([3, 1], Float64Array.of(1, 2, 4)),
  "episode_starts.npy": npy([3], Uint8Array.of(1, 0, 1)),
};

test("a file with no spaces takes those of the env, or else the ones that it suggests", async () => {
  const file = await zip({ ...SB2, "notes.npy": Buffer.from("not read") });
  const inferred = await ExpertDataset.load(file);
  expect(inferred.episodeRewards).toEqual([3, 4]);
  expect(String(inferred.actionSpace)).toBe("Discrete(1)");
  const fitted = await ExpertDataset.load(file, { env: makeEnv("CartPole-v1") });
  expect(String(fitted.actionSpace)).toBe("Discrete(2)");
  expect(fitted.observations.at(2)).toEqual(Float32Array.of(8, 9, 10, 11));
  await expect(ExpertDataset.load(file, { env: makeEnv("Acrobot-v1") })).rejects.toThrow(
    /observations have the shape \[4\], which does not fit Box/,
  );
});

const hugeSpace = { type: "Box", shape: [2 ** 27], low: 0, high: 1, dtype: "float64" };
test.each([
  [{ "episode_starts.npy": undefined }, /has the arrays obs, actions, rewards, but needs/],
  [{ "episode_starts.npy": npy([3], Uint8Array.of(0, 1, 1)) }, /may mark the ends/],
  [{ "episode_starts.npy": npy([3], Uint8Array.of(1, 2, 1)) }, /must be a boolean/],
  [{ "episode_starts.npy": npy([0], Uint8Array.of()) }, /no steps/],
  [{ "actions.npy": npy([2], Int32Array.of(0, 0)) }, /actions has the shape \[2\].*3 rows/],
  [
    { "rewards.npy": npy([3], Float64Array.of(0, 0, NaN)) },
    /Step 0 of episode 1 has the reward NaN/,
  ],
  [{ "obs.npy": edited(SB2["obs.npy"], "'<f8'", " '|O'") }, /array obs is refused.*pickled/],
  [{ "obs.npy": edited(SB2["obs.npy"], "<f8", "<U2") }, /paths of image files/],
  [{ "obs.npy": edited(SB2["obs.npy"], "False", "f(10)") }, /never run/],
  [{ "obs.npy": npy([3, 2 ** 40], Float64Array.of(1)) }, /8 bytes of data/],
  [
    { "spaces.json": Buffer.from(JSON.stringify({ observationSpace: hugeSpace })) },
    /not of the space/,
  ],
])("fault %# is named", async (changes, message) => {
  const files = Object.entries({ ...SB2, ...changes }).filter(([, bytes]) => bytes);
  await expect(ExpertDataset.load(await zip(Object.fromEntries(files)))).rejects.toThrow(message);
});

test("a missing, cut or foreign file is named", async () => {
  await expect(ExpertDataset.load(join(temporaryFolder(), "none"))).rejects.toThrow(/none\.npz/);
  await expect(ExpertDataset.load((await zip(SB2)).subarray(0, 200))).rejects.toThrow(/cut off/);
  await expect(ExpertDataset.load(SB2["obs.npy"])).rejects.toThrow(/not a \.npz/);
});

const TOKENS = [
  ..."(),:'[]{}-L0123456789<>|".split(""),
  "True",
  "f2",
  "i8",
  "b1",
  "1e9",
  "99999999",
];

function mutate(bytes: Buffer, random: Random): Buffer {
  const copy = Buffer.from(bytes);
  for (let edits = 1 + random.integer(3); edits > 0; edits--) {
    const at = random.integer(random.integer(2) ? Math.min(80, copy.length) : copy.length);
    if (random.integer(3) === 0) copy[at] = random.integer(256);
    else copy.write(TOKENS[random.integer(TOKENS.length)], at);
  }
  return random.integer(10) === 0 ? copy.subarray(0, random.integer(copy.length)) : copy;
}

test("a mutated array is read whole, or refused", () => {
  const random = new Random(0);
  const files = Object.values(SB2);
  let read = 0;
  for (let i = 0; i < 5000; i++) {
    let array;
    try {
      array = decodeNpy(mutate(files[i % files.length], random));
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      continue;
    }
    expect(array.data.length).toBe(array.shape.reduce((a, b) => a * b, 1));
    read++;
  }
  expect(read).toBeGreaterThan(100);
});

test("a mutated dataset is usable, or refused for a reason", async () => {
  const dataset = await recordExpert((shown) => (shown + 1) % 4, new MaskedQuiz(), { seed: 0 });
  const whole = readFileSync(await dataset.save(join(temporaryFolder(), "quiz")));
  const files = await unzip(whole);
  const names = Object.keys(files);
  const random = new Random(0);
  let loaded = 0;
  for (let i = 0; i < 300; i++) {
    const name = names[i % names.length];
    // Inside a sound zip, a change gets past the checksums.
    const bytes =
      i % 4 === 0
        ? mutate(whole, random)
        : await zip({ ...files, [name]: mutate(files[name], random) }, { compress: false });
    const result = await ExpertDataset.load(bytes).catch((error) => error);
    if (result instanceof Error) {
      expect(result).toBeInstanceOf(DatasetError);
      expect(result.cause).not.toBeInstanceOf(TypeError);
      continue;
    }
    for (const { action } of result.transitions())
      expect(result.actionSpace.contains(action)).toBe(true);
    loaded++;
  }
  expect(loaded).toBeGreaterThan(10);
});
