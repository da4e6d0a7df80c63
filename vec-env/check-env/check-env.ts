import { BOOLEAN, COUNT, checkOptions } from "../../core/options/index.js";
import { EnvError, OptionError, messageOf } from "../../core/errors.js";
import { Random } from "../../core/random.js";
import { isThenable } from "../../core/and-then.js";
import { emitWarning } from "../../host/platform.js";
import { packState, unpackState } from "../stepping/copy-data.js";
import { checkIsEnv } from "../stepping/env-results.js";
import { findInstance } from "../stepping/state-instances.js";
import type { Env } from "../env.js";
import { checkFrame } from "../rendering/tile-frames.js";
import { isVecEnv } from "../vec-env.js";
import { checkSpaces } from "./check-spaces.js";
import { Findings } from "./findings.js";
import { Trial, during, sameMoments, sameObservation } from "./trial.js";
import type { Moment } from "./trial.js";

/** The options of `checkEnv`. */
export interface CheckEnvOptions {
  /** Random steps to play, besides a few short replays. Defaults to 1,000; lower it for a slow env. */
  steps?: number;
  /** Whether to print the warnings as well as return them. Defaults to true. */
  warn?: boolean;
  /** Leaves `render()` alone, for an env that draws to a window or the terminal. */
  skipRenderCheck?: boolean;
}

const REPLAY_STEPS = 50;
const RANDOM_STARTS = 8;

/**
 * Plays an env at random to find the usual mistakes. It throws an EnvError that lists those it
 * found, and how to mend each; what is allowed but unwise comes back as warnings.
 */
export async function checkEnv(
  env: Env,
  options: CheckEnvOptions = {},
): Promise<{ warnings: string[] }> {
  checkOptions("checkEnv", options, { steps: COUNT, warn: BOOLEAN, skipRenderCheck: BOOLEAN });
  const { steps = 1000, warn = true, skipRenderCheck = false } = options;
  if (isVecEnv(env) || typeof env === "function" || typeof env === "string") {
    throw new OptionError("checkEnv needs one env object, as in checkEnv(new MyEnv()).");
  }
  if (isThenable(env))
    throw new OptionError("checkEnv was given a promise of an env. Await it first.");
  checkIsEnv(env);

  const findings = new Findings();
  const trial = new Trial(env, findings);
  let cause: unknown;
  checkSpaces(env, findings);
  try {
    const replay = async (seed: number): Promise<Moment[]> => [
      await trial.reset({ seed }),
      ...(await trial.play(Math.min(steps, REPLAY_STEPS), new Random(1, "checkEnv"))),
    ];
    // A field that reset() forgets may soon stop changing, so one run is taken while the env is new.
    const whenNew = await replay(1);
    await checkPlay(trial, steps, findings);
    await checkSeeding(trial, replay, whenNew, findings);
    await checkState(env, trial, Math.min(steps, REPLAY_STEPS), findings);
    if (!skipRenderCheck) await during("render()", () => checkRender(env));
  } catch (error) {
    // The env cannot be played any further.
    findings.error("stop", messageOf(error));
    cause = (error as Error).cause;
  }

  const { errors, warnings } = findings;
  if (warn) for (const warning of warnings) emitWarning(warning, "checkEnv");
  if (errors.length === 0) return { warnings };
  const count = errors.length === 1 ? "a mistake" : `${errors.length} mistakes`;
  throw new EnvError([`checkEnv found ${count}:`, ...errors].join("\n- "), { cause });
}

async function checkPlay(trial: Trial, steps: number, findings: Findings): Promise<void> {
  const random = new Random(0, "checkEnv");
  const first = await trial.reset({ seed: 0 });
  let [hasEnded, hasChanged, hasReward] = [false, false, false];
  for (let step = 0; step < steps; step++) {
    const { observation, reward, done } = await trial.step(random);
    hasEnded ||= done;
    hasReward ||= reward !== 0;
    hasChanged ||= !sameObservation(observation, first.observation);
    if (done) await trial.reset({});
  }
  const span = `in ${steps} random steps`;
  if (!hasEnded) {
    findings.warn(
      "end",
      `No episode ended ${span}. If one can go on for ever, so can an evaluation: ` +
        `set truncated after some steps, or wrap the env in TimeLimit.`,
    );
  }
  if (!hasChanged) {
    findings.warn(
      "change",
      `The observation never changed ${span}. Check that step() builds it anew.`,
    );
  }
  if (!hasReward) {
    findings.warn(
      "reward",
      `Every reward was 0 ${span}. An agent learns nothing until it finds one; consider rewarding progress.`,
    );
  }
}

async function checkSeeding(
  trial: Trial,
  replay: (seed: number) => Promise<Moment[]>,
  whenNew: Moment[],
  findings: Findings,
): Promise<void> {
  if (!sameMoments(whenNew, await replay(1))) {
    return findings.warn(
      "seed",
      "The same seed and actions gave two different runs, so training will not be repeatable. " +
        "Have reset() restore every field, and draw from new Random(seed) rather than Math.random().",
    );
  }
  if (!sameMoments(await replay(0), await replay(0))) {
    return findings.error(
      "seed",
      "Seed 1 gives a repeatable run but seed 0 does not. Test seed !== undefined: 0 is a seed.",
    );
  }

  const startsVary = async (optionsOf: (index: number) => { seed?: number }): Promise<boolean> => {
    const { observation } = await trial.reset(optionsOf(0));
    for (let index = 1; index < RANDOM_STARTS; index++) {
      if (!sameObservation(observation, (await trial.reset(optionsOf(index))).observation))
        return true;
    }
    return false;
  };
  if ((await startsVary((seed) => ({ seed }))) && !(await startsVary(() => ({})))) {
    findings.warn(
      "seed",
      "The start depends on the seed, but every reset without one starts alike, and a VecEnv seeds " +
        "only the first. Restart the generator only when seed !== undefined.",
    );
  }
}

async function checkState(
  env: Env,
  trial: Trial,
  steps: number,
  findings: Findings,
): Promise<void> {
  if (!env.getState !== !env.setState) {
    findings.error(
      "state",
      "The env has only one of getState() and setState(). Give it both or neither.",
    );
  }
  if (!env.getState || !env.setState) return;

  await trial.reset({ seed: 2 });
  if ((await trial.step(new Random(2, "checkEnv"))).done) await trial.reset({});
  const [state, instance] = await during("getState()", async () => {
    const given = await env.getState!();
    return [unpackState(packState(given)), findInstance(given)] as const;
  });
  if (state === undefined) return;
  // The reset shows whether the generator of starts is part of the state.
  const goOn = async (): Promise<Moment[]> => [
    ...(await trial.play(steps, new Random(3, "checkEnv"))),
    await trial.reset({}),
  ];
  const expected = await goOn();
  const replayed = await during("setState()", () => env.setState!(state))
    .then(goOn)
    .catch((error: Error) => {
      if (!instance) throw error;
      throw new EnvError(`${instance.advice} As it is, ${error.message}`, { cause: error.cause });
    });
  if (!sameMoments(expected, replayed)) {
    findings.error(
      "state",
      "After setState(getState()), the same actions gave another run, so resuming would not be " +
        "exact. Include every field that changes, and random.getState() of any generator." +
        (instance ? ` ${instance.advice}` : ""),
    );
  } else if (instance?.isLost) findings.warn("state", instance.advice);
}

async function checkRender(env: Env): Promise<void> {
  const frame = await env.render?.();
  if (frame !== undefined && frame !== null) checkFrame(frame);
}
