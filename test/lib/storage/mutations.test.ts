import { A2C, CheckpointError, DQN, loadModel, makeVecEnv, PPO2, Random } from "steady-rl";
import { SteadyError, VecFrameStack, VecNormalize, linear } from "steady-rl";
import { describe, expect, test } from "vitest";
import { readCheckpoint, serializeCheckpoint } from "../../../lib/storage/index.js";
import { unzip, zip } from "../../support/zip-files.js";

const policyKwargs = { netArch: [4] };
const CASES = {
  "PPO2 on CartPole": {
    makeEnv: () => makeVecEnv("CartPole-v1", { nEnvs: 2, seed: 0 }),
    makeModel: (env) =>
      new PPO2("MlpPolicy", env, {
        nSteps: 16,
        batchSize: 32,
        nEpochs: 1,
        learningRate: linear(1e-3, 0),
        policyKwargs,
        seed: 0,
      }),
  },
  "A2C on a normalised, stacked Pendulum": {
    makeEnv: async () =>
      new VecFrameStack(new VecNormalize(await makeVecEnv("Pendulum-v1", { seed: 0 })), 2),
    makeModel: (env) => new A2C("MlpPolicy", env, { nSteps: 16, policyKwargs, seed: 0 }),
  },
  "DQN with prioritized replay": {
    makeEnv: () => makeVecEnv("CartPole-v1", { nEnvs: 2, seed: 0 }),
    makeModel: (env) =>
      new DQN("MlpPolicy", env, {
        bufferSize: 32,
        batchSize: 4,
        learningStarts: 8,
        prioritizedReplay: true,
        policyKwargs,
        seed: 0,
      }),
  },
};

const ODD_VALUES = [
  ...[undefined, null, true, "", "constructor", [], {}, [1e9], [[]], new Float32Array(3)],
  ...[0, -1, 0.5, 3, 1e9, 1e12, NaN, Infinity],
];

const oddValue = (random: Random) => ODD_VALUES[random.integer(ODD_VALUES.length)];

function mutateBytes(bytes: Uint8Array, random: Random): Buffer {
  const copy = Buffer.from(bytes);
  // A zip's directory is at its end and a tensor header at the start, so aim there as often as not.
  const near = random.integer(Math.min(200, copy.length - 4));
  const at = [near, copy.length - 4 - near, random.integer(copy.length - 4)][random.integer(3)];
  const kind = random.integer(5);
  if (kind === 0) return copy.subarray(0, at);
  if (kind === 1) return Buffer.concat([copy.subarray(0, at), copy.subarray(at + 1)]);
  if (kind === 2) return copy.fill(0xff, at, at + 4);
  if (kind === 3) return copy.fill(0, at, at + 4);
  copy[at] ^= 1 << random.integer(8);
  return copy;
}

/** The path of every value in a tree. The first two items stand for the rest of a list. */
function pathsIn(tree: unknown): string[][] {
  if (typeof tree !== "object" || tree === null || ArrayBuffer.isView(tree)) return [];
  return Object.entries(Array.isArray(tree) ? tree.slice(0, 2) : tree).flatMap(([key, item]) => [
    [key],
    ...pathsIn(item).map((path) => [key, ...path]),
  ]);
}

function withValue(tree: unknown, path: string[], value: unknown) {
  const copy = structuredClone(tree);
  path.slice(0, -1).reduce((node, key) => node[key], copy)[path.at(-1)!] = value;
  return copy as never;
}

describe.each(Object.entries(CASES))("%s", async (_, { makeEnv, makeModel }) => {
  // Stopped in the middle of a rollout, so that the file holds all that one can.
  const model = makeModel(await makeEnv());
  await model.learn(128, { callback: ({ numTimesteps }) => numTimesteps < 70 });
  const bytes = await model.serialize();
  const intact = await (await loadModel(bytes)).serialize();

  async function expectErrorOrIntact(mutated: Uint8Array) {
    const loaded = await loadModel(mutated).catch((error: Error) => error);
    if (loaded instanceof Error) return expect(loaded).toBeInstanceOf(CheckpointError);
    expect(loaded.getParameters()).toEqual(model.getParameters());
    expect(Buffer.compare(await loaded.serialize(), intact)).toBe(0);
    loaded.dispose();
  }

  test("damaged bytes give a CheckpointError or the intact model", async () => {
    const random = new Random(1);
    for (let i = 0; i < 400; i++) await expectErrorOrIntact(mutateBytes(bytes, random));
  });

  test("so do files that were changed inside a new zip", async () => {
    const random = new Random(2);
    const files = await unzip(bytes);
    const manifest = JSON.parse(`${files["model.json"]}`);
    const paths = pathsIn(manifest);
    for (let i = 0; i < 100; i++) {
      const value = oddValue(random);
      const json = JSON.stringify(withValue(manifest, paths[random.integer(paths.length)], value));
      await expectErrorOrIntact(await zip({ ...files, "model.json": Buffer.from(json) }));
      const name = Object.keys(files)[i % 2];
      await expectErrorOrIntact(await zip({ ...files, [name]: mutateBytes(files[name], random) }));
    }
  });

  test("a forged file, with right checksums, gives a typed error or a model that works", async () => {
    const random = new Random(3);
    const tree = await readCheckpoint(bytes);
    const faults: string[] = [];
    for (const path of pathsIn(tree)) {
      for (const value of [oddValue(random), oddValue(random)]) {
        const forged = await serializeCheckpoint(withValue(tree, path, value));
        try {
          const loaded = await loadModel(forged, {
            env: await makeEnv(),
            logDir: null,
            tensorboardLog: null,
          });
          loaded.predict(loaded.observationSpace.sample());
          let steps = 0;
          await loaded.learn(4, { callback: () => ++steps < 3 });
          loaded.dispose();
        } catch (error) {
          if (!(error instanceof SteadyError))
            faults.push(`${path.join(".")} = ${value}: ${error}`);
        }
      }
    }
    expect(faults).toEqual([]);
    expect(process.resourceUsage().maxRSS, "peak KiB").toBeLessThan(2 ** 20);
  });
});
