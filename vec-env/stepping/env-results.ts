import { isList, type TypedArray } from "../../core/arrays.js";
import { EnvError, OptionError, messageOf } from "../../core/errors.js";
import { inspect } from "../../core/inspect.js";
import { FLOAT32_NUMBER, fitsFloat32 } from "../../core/non-finite.js";
import { isSpace, type Space } from "../../core/spaces/index.js";
import type { Env, ResetResult, StepResult } from "../env.js";

const STEP_RESULT = "{ observation, reward, terminated, truncated }";
const MASK_MISNOMERS = ["actionMasks", "action_masks", "action_mask"];

/** Names the env and the call that `thrown` came from. */
export function blameEnv(envIndex: number, call: string, thrown: unknown): EnvError {
  return envError(`Env ${envIndex} failed in ${call}: ${messageOf(thrown)}`, envIndex, thrown);
}

/** An error whose stack is that of its cause, since the env's own lines are what its author needs. */
export function envError(message: string, envIndex: number | undefined, cause: unknown): EnvError {
  const error = new EnvError(message, { envIndex, ...(cause !== undefined && { cause }) });
  const frames = /\n {4}at .*/s.exec((cause as Error | undefined)?.stack ?? "");
  if (frames) error.stack = `EnvError: ${message}${frames[0]}`;
  return error;
}

/** Those of the members that every env and VecEnv needs which `value` lacks. */
export function missingMembers(value: unknown): string[] {
  const env = Object(value) as Record<string, unknown>;
  return [
    ...["observationSpace", "actionSpace"].filter((name) => !isSpace(env[name])),
    ...["reset", "step"]
      .filter((name) => typeof env[name] !== "function")
      .map((name) => `${name}()`),
  ];
}

export function checkIsEnv(value: unknown): asserts value is Env {
  const missing = missingMembers(value);
  if (missing.length > 0) {
    throw new EnvError(
      `${inspect(value)} is not an env: it lacks ${missing.join(", ")}. An env has reset(), step() ` +
        `and two spaces, such as new Discrete(2).`,
    );
  }
}

/** An env and the envs that it wraps, outermost first. A wrapper keeps its env in `env`. */
export function layersOf(env: Env): Env[] {
  const layers = new Set<Env & { env?: Env }>([env]);
  for (const layer of layers) if (typeof layer.env?.step === "function") layers.add(layer.env);
  return [...layers];
}

/** Refuses a mask that would be overlooked, so that the env would train without it. */
export function checkMaskMethod(env: Env): void {
  for (const layer of layersOf(env) as unknown as Record<string, unknown>[]) {
    const { actionMask } = layer;
    if (typeof actionMask === "function") return;
    if (actionMask) {
      throw new EnvError(
        `The env's actionMask is ${inspect(actionMask)} but must be a method. Keep the flags ` +
          `under another name, and write actionMask() { return this.mask; }.`,
      );
    }
    const name = MASK_MISNOMERS.find((other) => typeof layer[other] === "function");
    if (name) {
      throw new EnvError(
        `The env has ${name}(), but masks are read only from actionMask(). Rename the method.`,
      );
    }
    // Only an EnvWrapper would pass on the mask of the env beneath it.
    if (!("unwrapped" in layer)) return;
  }
}

export function checkResetResult(result: unknown): asserts result is ResetResult {
  if ((result as Partial<ResetResult> | undefined)?.observation === undefined) {
    throw new EnvError(`It returned ${inspect(result)} but must return { observation }.`);
  }
}

export function checkStepResult(result: unknown): asserts result is StepResult {
  const step = result as Partial<StepResult> | undefined;
  if (
    typeof step?.terminated !== "boolean" ||
    typeof step.truncated !== "boolean" ||
    step.observation === undefined ||
    !fitsFloat32(step.reward) ||
    !fitsFloat32(step.rawReward ?? 0)
  ) {
    throw new EnvError(describeBadStep(result));
  }
}

function describeBadStep(result: unknown): string {
  if (Array.isArray(result)) {
    return `It returned an array, as Gym's envs do, but must return an object: ${STEP_RESULT}.`;
  }
  if (typeof result !== "object" || result === null || !("observation" in result)) {
    return `It returned ${inspect(result)} but must return ${STEP_RESULT}.`;
  }
  const step = result as Record<string, unknown>;
  const flag = ["terminated", "truncated"].find((name) => typeof step[name] !== "boolean");
  if (flag && "done" in step) {
    return (
      `It returned done, but must return two booleans in its place: terminated (an end state ` +
      `was reached) and truncated (the episode was cut short, as by a time limit).`
    );
  }
  if (flag) return `It returned ${flag}: ${inspect(step[flag])}, which must be true or false.`;
  if (step.observation === undefined) return `It returned no observation.`;
  const name = fitsFloat32(step.reward) ? "rawReward" : "reward";
  return `It returned the ${name} ${inspect(step[name])}, which must be ${FLOAT32_NUMBER}.`;
}

/** For the rewards of a VecEnv or a VecEnv wrapper that may be the user's own. */
export function checkRewards(rewards: ArrayLike<number>): void {
  for (let envIndex = 0; envIndex < rewards.length; envIndex++) {
    if (fitsFloat32(rewards[envIndex])) continue;
    throw new EnvError(
      `Env ${envIndex}'s reward is ${inspect(rewards[envIndex])} but must be ${FLOAT32_NUMBER}. ` +
        `Mend the VecEnv, or the wrapper that changes its rewards.`,
      { envIndex },
    );
  }
}

export function checkInfo(info: unknown): asserts info is object {
  if (typeof info !== "object" || Array.isArray(info)) {
    throw new EnvError(`It returned the info ${inspect(info)}, which must be an object.`);
  }
}

/** Checks `observation` and copies it into a row of `columns`. */
export function writeObservation(
  observation: unknown,
  space: Space,
  columns: readonly TypedArray[],
  row: number,
): void {
  try {
    space.write(observation, columns, row);
  } catch (error) {
    throw new EnvError(`Its observation does not fit observationSpace. ${messageOf(error)}`);
  }
}

/** Checks `mask` and copies it into `out`. Each choice must keep an option. */
export function writeMask(mask: unknown, choices: number[], out: Uint8Array): void {
  if (!isList(mask) || mask.length !== out.length) {
    throw new EnvError(
      `actionMask() returned ${inspect(mask)} but must return a flat array of ${out.length} flags.`,
    );
  }
  for (let choice = 0, i = 0; choice < choices.length; choice++) {
    let allowed = 0;
    for (const end = i + choices[choice]; i < end; i++) {
      const flag = mask[i];
      if (flag !== 0 && flag !== 1 && typeof flag !== "boolean") {
        throw new EnvError(
          `actionMask() returned ${inspect(mask)}, but each flag must be 0, 1, true or false.`,
        );
      }
      allowed |= out[i] = flag ? 1 : 0;
    }
    if (!allowed) {
      throw new EnvError(
        `actionMask() returned ${inspect(mask)}, which allows no action` +
          `${choices.length > 1 ? ` in part ${choice}` : ""}. End the episode, or allow a pass.`,
      );
    }
  }
}

export function manyAgents(): OptionError {
  return new OptionError(
    "The env has maxAgents, so it is a world of many agents. Use await makeMultiAgentVecEnv(source). " +
      "Env wrappers, A3C and IMPALA take only envs of one agent.",
  );
}
