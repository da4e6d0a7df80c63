import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { PPO2, evaluatePolicy, makeVecEnv } from "steady-rl";
import { CLI } from "../support/cli.js";
import { temporaryFolder } from "../support/temporary-folder.js";
import { startNode } from "../support/vec-envs.js";

const NODE_PATH = fileURLToPath(
  new URL("../../.cache/tfjs-node-gpu/node_modules", import.meta.url),
);

beforeAll(() => expect(existsSync(NODE_PATH), "Run .ci/build-tfjs-node-gpu first").toBe(true));

const TRAIN = `
  import tf from "@tensorflow/tfjs";
  import { PPO2, linear, makeVecEnv } from "steady-rl";

  const seed = Number(process.argv[2]);
  const env = await makeVecEnv("CartPole-v1", { nEnvs: 16, seed });
  const options = { nSteps: 64, batchSize: 256, nEpochs: 10, learningRate: linear(1e-3, 0), gamma: 0.98, gaeLambda: 0.8 };
  const model = new PPO2("MlpPolicy", env, { ...options, seed, engine: "tfjs-node-gpu" });
  const counts = () => [tf.memory().numTensors, tf.backend().getNumOfTFTensors()].join();
  const afterUpdates = new Set();
  await model.learn(80_000, { callback: { onUpdate: () => void afterUpdates.add(counts()) } });
  await model.save(process.argv[1]);
  model.predict([0, 0, 0, 0]);
  model.dispose();
  console.log(JSON.stringify({ backend: tf.getBackend(), afterUpdates: [...afterUpdates], atEnd: counts() }));
`;

async function scoreAfterTraining(seed) {
  const path = `${await temporaryFolder()}/model.zip`;
  const args = ["--input-type=module", "-e", TRAIN, path, String(seed)];
  const { code, stdout, stderr } = await startNode(args, { NODE_PATH }).ended;
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  // Counts are of TF.js's tensors, then of those in the C library. Every update leaves the same.
  expect(JSON.parse(stdout)).toEqual({
    backend: "tensorflow",
    afterUpdates: [expect.any(String)],
    atEnd: "0,0",
  });

  // This process does not have the package, and plays the model all the same.
  const env = await makeVecEnv("CartPole-v1", { nEnvs: 4, seed: 100 });
  return (await evaluatePolicy(await PPO2.load(path), env, { nEvalEpisodes: 20 })).meanReward;
}

test("PPO2 solves CartPole through the native binding for 2 of 3 seeds, and leaks no tensors", async () => {
  let solved = 0;
  for (let seed = 0; seed < 3 && solved < 2; seed++)
    if ((await scoreAfterTraining(seed)) >= 475) solved++;
  expect(solved).toBe(2);
});

test("doctor finds it", async () => {
  const { stdout } = await startNode([CLI, "doctor"], { NODE_PATH }).ended;
  expect(stdout).toMatch(/tfjs-node-gpu +works, on the CPU/);
});
