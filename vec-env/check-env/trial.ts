import { maskLength, maskedChoices } from "../../core/acting/action-masks.js";
import { Batch, EnvError, Random, fitsFloat32, inspect, messageOf } from "../../core/index.js";
import type { TypedArray } from "../../core/index.js";
import {
  checkInfo,
  checkMaskMethod,
  checkResetResult,
  checkStepResult,
  writeMask,
  writeObservation,
} from "../stepping/env-results.js";
import type { Env, ResetOptions, ResetResult } from "../env.js";
import { randomActions } from "../random-actions.js";
import { waitFor } from "../waiting.js";
import { partName, type Findings } from "./findings.js";

/** One moment of play, copied, so that two runs can be compared. */
export interface Moment {
  observation: readonly TypedArray[];
  reward: number;
  done: boolean;
  terminated: boolean;
}

const RESERVED_KEYS = ["terminalObservation", "episode"];

/** Plays an env with random legal actions, and checks all that it returns. */
export class Trial {
  /** Counted through any resets. */
  stepsToFirstEnd = 0;
  #hasEnded = false;
  readonly #env: Env;
  readonly #findings: Findings;

  constructor(env: Env, findings: Findings) {
    this.#env = env;
    this.#findings = findings;
  }

  reset(options: ResetOptions): Promise<Moment> {
    const call = `reset(${inspect(options)})`;
    return during(call, async () => {
      const result = await this.#env.reset(options);
      checkResetResult(result);
      return {
        observation: this.#observe(result, call),
        reward: 0,
        done: false,
        terminated: false,
      };
    });
  }

  async step(random: Random): Promise<Moment> {
    checkMaskMethod(this.#env);
    const action = await during("actionMask()", () => this.#choose(random));
    const call = `step(${this.#isWorld ? "" : inspect(action)})`;
    return during(call, async () => {
      const result = await this.#env.step(action);
      checkStepResult(result);
      const { reward, terminated, truncated } = result;
      const done = terminated || truncated;
      if (!this.#hasEnded) this.stepsToFirstEnd++;
      this.#hasEnded ||= done;
      return { observation: this.#observe(result, call), reward, done, terminated };
    });
  }

  /** `steps` more moments. After one that ends an episode comes a reset. */
  async play(steps: number, random: Random): Promise<Moment[]> {
    const moments: Moment[] = [];
    while (moments.length < steps) {
      moments.push(await (moments.at(-1)?.done ? this.reset({}) : this.step(random)));
    }
    return moments;
  }

  /** A reset with `seed`, and `steps` more moments whose actions follow from `actionSeed`. */
  async replay(seed: number, steps: number, actionSeed = 1): Promise<Moment[]> {
    const start = await this.reset({ seed });
    return [start, ...(await this.play(steps, new Random(actionSeed, "checkEnv")))];
  }

  /** It checks its agents' observations itself, and its actions would mean nothing to its author. */
  get #isWorld(): boolean {
    return "isWorldTrial" in this.#env;
  }

  #choose(random: Random): unknown {
    const { actionSpace } = this.#env;
    if (!this.#env.actionMask) return actionSpace.sample(random);
    const mask = new Uint8Array(maskLength(actionSpace));
    writeMask(this.#env.actionMask(), maskedChoices(actionSpace), mask);

    return randomActions(actionSpace, 1, mask, random).at(0);
  }

  #observe({ observation, info }: ResetResult, call: string): readonly TypedArray[] {
    this.#checkInfo(info, call);
    const { observationSpace } = this.#env;
    const { columns } = new Batch(observationSpace, 1);
    writeObservation(observation, observationSpace, columns, 0);
    observationSpace.leaves.forEach(({ path, space }, leaf) => {
      if (space.type !== "Box" || this.#isWorld) return;
      const name = partName("the observation", path);
      for (let i = 0; i < space.size; i++) {
        const value = columns[leaf][i];
        if (value >= space.low[i] && value <= space.high[i] && fitsFloat32(value)) continue;
        const found = `After ${call}, element ${i} of ${name} is ${+value.toPrecision(7)}`;
        if (!fitsFloat32(value)) {
          this.#findings.error(
            `${name} NaN`,
            `${found}. Look for a division by zero, a value beyond float32's ±3.4e38, or one that was never set.`,
          );
        } else {
          this.#findings.error(
            `${name} bounds`,
            `${found}, outside ${space.toString()}. Clip the value or widen the bounds.`,
          );
        }
        return;
      }
    });
    return columns;
  }

  #checkInfo(info: unknown, call: string): void {
    if (info === undefined || info === null) return;
    checkInfo(info);
    for (const key of RESERVED_KEYS.filter((reserved) => reserved in info)) {
      this.#findings.warn(
        key,
        `The info of ${call} has the key "${key}", which a VecEnv sets. Rename it.`,
      );
    }
    try {
      structuredClone(info);
    } catch {
      this.#findings.warn(
        "info",
        `The info of ${call}, ${inspect(info)}, cannot be sent from a worker. Keep functions out of it.`,
      );
    }
  }
}

/** Names the call that a failure came from. */
export async function during<Result>(
  call: string,
  work: () => Result | Promise<Result>,
): Promise<Result> {
  try {
    return await waitFor("env", `The env's ${call}`, Promise.resolve(work()));
  } catch (cause) {
    throw new EnvError(`${call} failed: ${messageOf(cause)}`, { cause });
  }
}

export function sameMoments(a: readonly Moment[], b: readonly Moment[]): boolean {
  return a.every(
    ({ observation, reward, done }, t) =>
      reward === b[t].reward &&
      done === b[t].done &&
      sameObservation(observation, b[t].observation),
  );
}

export function sameObservation(a: Moment["observation"], b: Moment["observation"]): boolean {
  return a.every((column, leaf) => column.every((value, i) => Object.is(value, b[leaf][i])));
}
