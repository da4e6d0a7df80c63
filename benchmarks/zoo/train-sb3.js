import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { pythonWithSb3 } from "../python.js";
import { EVALUATION } from "./train-ours.js";

let python;

/** Stable-Baselines3 has no ACKTR or ACER, no double Q, and no recurrent policies. */
export function sb3CanTrain({ algo, policy = "MlpPolicy", doubleQ = algo === "dqn" }) {
  return !["acktr", "acer"].includes(algo) && !doubleQ && !policy.includes("Lstm");
}

export async function trainSb3(settings, seed, signal) {
  python ??= pythonWithSb3();
  const job = JSON.stringify({ settings, seed, evaluation: EVALUATION });
  const { stdout } = await promisify(execFile)(python, ["-m", "zoo.train_sb3", job], {
    cwd: new URL("..", import.meta.url),
    signal,
  });
  return JSON.parse(stdout);
}
