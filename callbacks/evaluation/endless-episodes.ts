import { emitWarning } from "../../host/platform.js";
import { unwrapVecEnv, type VecEnv, type VecStepResult } from "../../vec-env/vec-env.js";

/** An episode that passes either limit may never end, so it gets a warning. */
const WARNING_STEPS = 1_000_000;
const WARNING_MS = 5000;

const WARNED = new WeakSet<VecEnv>();

/** Counts the steps of each env's episode, and names an env whose episode does not seem to end. */
export class EpisodeLengths {
  readonly #steps: Float64Array;
  readonly #env: VecEnv;
  readonly #advice: string;
  /** When each episode was first seen by `look`. */
  readonly #seenAt: Float64Array;
  readonly #bare: VecEnv;
  #hasTimeLimit = false;

  constructor(env: VecEnv, advice: string) {
    this.#env = env;
    this.#bare = unwrapVecEnv(env);
    this.#advice = advice;
    this.#steps = new Float64Array(env.numEnvs);
    this.#seenAt = new Float64Array(env.numEnvs);
  }

  count({ dones, observations: { agents } }: VecStepResult): void {
    for (let index = 0; index < dones.length; index++) {
      if (dones[index] || (agents && !agents[index])) this.#steps[index] = this.#seenAt[index] = 0;
      else if (++this.#steps[index] === WARNING_STEPS) this.#warn(index);
    }
  }

  /** Reads the clock, so call it only now and then. */
  async look(): Promise<void> {
    if (this.#hasTimeLimit || WARNED.has(this.#bare)) return;
    const now = performance.now();
    const index = this.#seenAt.findIndex(
      (time, i) => now - (this.#seenAt[i] = time || now) > WARNING_MS,
    );
    if (index < 0) return;
    // The second is Gymnasium's.
    const limits = ["maxEpisodeSteps", "_max_episode_steps"].map((name) =>
      this.#env.getAttr(name, [index]),
    );
    this.#hasTimeLimit = (await Promise.allSettled(limits)).some(
      (limit) => limit.status === "fulfilled" && Number.isFinite(limit.value[0]),
    );
    if (!this.#hasTimeLimit) this.#warn(index);
  }

  #warn(index: number): void {
    if (WARNED.has(this.#bare)) return;
    WARNED.add(this.#bare);
    emitWarning(
      `${notEnded(this.#env, index, this.#steps[index])} ${this.#advice}`.trim(),
      "LongEpisode",
    );
  }
}

export function notEnded(env: VecEnv, index: number, steps: number): string {
  const bare = unwrapVecEnv(env) as {
    envs?: readonly { unwrapped?: object }[];
  };
  const one = bare.envs?.[index];
  const name = env.envId ?? (one?.unwrapped ?? one)?.constructor?.name;
  return (
    `An episode of env ${index}${name && name !== "Object" ? ` (${name})` : ""} has not ended after ` +
    `${steps.toLocaleString("en-US")} steps. If the env can go on for ever, give it a time limit, ` +
    `as with the env option maxEpisodeSteps.`
  );
}
