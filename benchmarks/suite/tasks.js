// The tasks on which `autoTrain` and the defaults are judged. baselines.js measures baselines.json.
import { readFileSync } from "node:fs";

const BASELINES = JSON.parse(readFileSync(new URL("baselines.json", import.meta.url), "utf8"));

/** The best score of any algorithm in the SB2 and SB3 zoos. */
const published = (env, reference) => ({ name: env, env, reference, published: true });
/** Its reference is the score of its own `control()`. */
const ours = (name, file) => ({
  name,
  env: { module: new URL(`envs/${file}.js`, import.meta.url).href },
});

/**
 * Each has a `name`, an `env` source, a `random` and a `reference` score, and `setAside`.
 * Every third is set aside: recipes are never tuned on those, and their scores are reported apart.
 */
export const TASKS = [
  published("Acrobot-v1", -69.135),
  published("CartPole-v1", 500),
  published("CartPoleNoVel-v1", 500),
  published("MountainCar-v0", -100.849),
  published("MountainCarContinuous-v0", 96.672),
  published("Pendulum-v1", -151.34),
  published("PendulumNoVel-v1", -217.933),
  { ...published("gym:LunarLander-v3", 269.048), inPython: true },
  ours("Autoscaler", "autoscaler"),
  ours("Battery", "battery"),
  ours("Drone", "drone"),
  ours("Greenhouse", "greenhouse"),
  ours("KeyDoor", "key-door"),
  ours("Queue", "queue"),
  ours("Signpost", "signpost"),
  ours("Snake", "snake"),
].map((task, index) => ({ ...task, ...BASELINES[task.name], setAside: index % 3 === 2 }));

/** Every score is the mean of the episodes whose seeds are `seed`, `seed + 1` and so on. */
export const scoringOf = ({ inPython }) => ({ episodes: inPython ? 100 : 500, seed: 1_000_000 });

/** How much of the way from random play to the reference a score covers: 0 and 1 at those two. */
export const shareOf = ({ random, reference }, score) => (score - random) / (reference - random);
