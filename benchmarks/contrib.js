// The algorithms that come from sb3-contrib, at their presets. It must be installed beside SB3, or be on PYTHONPATH.
import { ALGORITHMS } from "steady-rl";
import { presetFor } from "#build/cli/training/presets.js";
import { inTurns, runOurs } from "./contestants.js";

/** The algorithm, its env, our timesteps, the peer's, and the multiple of its speed to reach. */
const RACES = {
  qrdqn: ["qrdqn", "Acrobot-v1", 3000, 800, 2.5],
  tqc: ["tqc", "Pendulum-v1", 1000, 300, 2.5],
  "tqc-small": ["tqc", "MountainCarContinuous-v0", 3200, 256, 20],
  crossq: ["crossq", "Pendulum-v1", 1000, 300, 2.5],
  "crossq-small": ["crossq", "MountainCarContinuous-v0", 8000, 640, 20],
  trpo: ["trpo", "CartPole-v1", 100_000, 16_384, 20],
  ars: ["ars", "Acrobot-v1", 500_000, 20_000, 20],
};

/** Neither side normalises. Most runs are too short to learn, which the zoo checks instead. */
function contribRow(name, { peer: sb3, repeats, scale }) {
  const peer = sb3?.run({ task: "version" }).hasContrib ? sb3 : undefined;
  const [algo, env, ourSteps, theirSteps, target] = RACES[name];
  const preset = presetFor(ALGORITHMS[algo].optionSchema.title, env);
  const { policy = "MlpPolicy", nEnvs = 1, timesteps: _, normalize: __, ...options } = preset;
  const job = (steps) => ({
    task: "train",
    workload: { algo, policy, env, nEnvs, timesteps: Math.ceil(steps * scale), options },
    skipsEvaluation: true,
  });
  const threads = peer?.bestThreads(job(theirSteps).workload);
  const [theirs, ours] = inTurns(
    repeats,
    (seed) => peer?.run({ ...job(theirSteps), seed, threads }),
    (seed) => runOurs({ ...job(ourSteps), seed }),
  );
  const figures = { ours: ours.stepsPerSecond, peer: theirs?.stepsPerSecond, target };
  const note = peer ? `sb3-contrib on ${threads} thread(s)` : sb3 && "Python has no sb3-contrib";
  return [{ name, unit: "steps/s", ...figures, note }];
}

export const contribRows = Object.fromEntries(
  Object.keys(RACES).map((name) => [name, (settings) => contribRow(name, settings)]),
);
