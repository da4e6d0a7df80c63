// Meta-learning on the Harlow task, from pixels: a stacked recurrent agent learns to find, in one
// trial, which of two new objects pays. Its settings are in harlow/harlow.yml, or a file that you name.
import { PPO2, makeVecEnv, readConfigFile, recordExpert } from "steady-rl";
import type { PpoOptions, VecEnv } from "steady-rl";
import Harlow, { type HarlowOptions } from "./envs/harlow.js";
import encoder, { type EncoderOptions } from "./harlow/encoder.js";

interface Settings {
  nEnvs: number;
  encoder: EncoderOptions;
  runs: { name: string; objects: HarlowOptions; timesteps: number; options: PpoOptions }[];
  test: HarlowOptions;
}

const quick = process.argv.includes("--quick");
const file = process.argv.slice(2).find((argument) => argument !== "--quick");
const config = await readConfigFile(file ?? new URL("./harlow/harlow.yml", import.meta.url));
const settings = config as unknown as Settings;

function makeTask(objects: HarlowOptions): Promise<VecEnv> {
  return makeVecEnv(() => new Harlow(objects), {
    nEnvs: settings.nEnvs,
    wrappers: ["LastActionReward"],
  });
}

let earlier: string | undefined;
for (const { name, objects, timesteps, options } of settings.runs) {
  const policyKwargs = { ...options.policyKwargs, extractor: encoder(settings.encoder) };
  const model = new PPO2("MlpLstmPolicy", await makeTask(objects), { ...options, policyKwargs });
  if (earlier) {
    const copied = (await PPO2.load(earlier)).getParameters(["features_extractor"]);
    model.setParameters(copied, { exactMatch: false });
  }
  await model.learn(quick ? 1000 : timesteps, { progressBar: true });
  earlier = await model.save(`runs/harlow/${name}`);

  const nEpisodes = quick ? 100 : 2000;
  const played = await recordExpert(model, await makeTask(settings.test), { nEpisodes, seed: 0 });
  const { nTrials } = settings.test;
  const right = new Array<number>(nTrials).fill(0);
  played.rewards.forEach((reward, step) => (right[step % nTrials] += reward > 0 ? 1 : 0));
  const percent = (counts: number[]): string =>
    `${((100 * counts.reduce((a, b) => a + b)) / counts.length / nEpisodes).toFixed(1)}%`;
  console.log(
    `${name}: right on unseen objects, by trial: ${right.map((n) => percent([n])).join(" ")}`,
  );
  console.log(`${name}: from the second trial on: ${percent(right.slice(1))}`);
}
