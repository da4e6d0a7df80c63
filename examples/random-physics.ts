// Draws new physics for each episode, and exports states, actions and next states with the parameters
// beside them: as CSV, and as .npz for NumPy.
import { Pendulum, Random, makeVecEnv, recordExpert } from "steady-rl";
import type { ResetOptions, ResetResult, StepResult } from "steady-rl";

const nEpisodes = process.argv.includes("--quick") ? 8 : 500;

class RandomPendulum extends Pendulum {
  override reset(options?: ResetOptions): ResetResult<Float32Array> {
    // The env's own generator, which has just been seeded, makes the draws repeatable.
    const result = super.reset(options);
    this.m = this.random.uniform(0.5, 2);
    this.l = this.random.uniform(0.5, 1.5);
    return result;
  }

  override step(torque: Float32Array): StepResult<Float32Array> {
    return { ...super.step(torque), info: { mass: this.m, length: this.l } };
  }
}

const env = await makeVecEnv(() => new RandomPendulum(), {
  nEnvs: 8,
  envOptions: { maxEpisodeSteps: 200 },
});
const random = new Random(0);
const data = await recordExpert(() => env.actionSpace.sample(random), env, {
  nEpisodes,
  infoKeywords: ["mass", "length"],
  seed: 0,
});

const paths = [
  await data.saveCsv("runs/random-physics/steps"),
  await data.save("runs/random-physics/steps"),
];
console.log(`Wrote ${data.size} transitions to ${paths.join(" and ")}`);
const [first] = data.transitions();
console.log(first);
