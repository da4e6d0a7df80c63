import { BOOLEAN, COUNT, checkOptions } from "../../core/options/index.js";
import { EnvError, OptionError, messageOf } from "../../core/errors.js";
import { Random } from "../../core/random.js";
import { isThenable } from "../../core/and-then.js";
import { emitWarning } from "../../host/platform.js";
import { packState, unpackState } from "../../core/copy-data.js";
import { checkIsEnv } from "../stepping/env-results.js";
import { findInstance } from "../stepping/state-instances.js";
import type { Env, EnvSource } from "../env.js";
import { buildEnvs, discardEnvs, recipeOf, type EnvRecipe } from "../sources/env-recipe.js";
import { checkFrame } from "../rendering/tile-frames.js";
import { isVecEnv } from "../vec-env.js";
import { checkPlay } from "./check-play.js";
import { Findings } from "./findings.js";
import { Trial, during, sameMoments, sameObservation, type Moment } from "./trial.js";
import { forTrial } from "./world-trial.js";
import type { MultiAgentEnv } from "../multi-agent/multi-agent-env.js";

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
const TWIN_STEPS = 5;
const RANDOM_STARTS = 8;

/**
 * Plays an env at random to find the usual mistakes. It throws an EnvError that lists those it
 * found, and how to mend each; what is allowed but unwise comes back as warnings. Given a source
 * rather than an env, it also checks that two copies keep apart.
 */
export async function checkEnv(
  env: Env | MultiAgentEnv | EnvSource | EnvRecipe,
  options: CheckEnvOptions = {},
): Promise<{ warnings: string[] }> {
  checkOptions("checkEnv", options, { steps: COUNT, warn: BOOLEAN, skipRenderCheck: BOOLEAN });
  const findings = await inspectEnv(env, options);
  const { warnings } = findings;
  if (options.warn ?? true) for (const warning of warnings) emitWarning(warning, "checkEnv");
  rejectMistakes(findings);
  return { warnings };
}

export function rejectMistakes({ errors, cause }: Findings): void {
  if (errors.length === 0) return;
  const count = errors.length === 1 ? "a mistake" : `${errors.length} mistakes`;
  throw new EnvError([`checkEnv found ${count}:`, ...errors].join("\n- "), { cause });
}

/** The work of `checkEnv`, which neither prints nor throws what it finds. */
export async function inspectEnv(
  given: Env | MultiAgentEnv | EnvSource | EnvRecipe,
  { steps = 1000, skipRenderCheck = false }: CheckEnvOptions,
): Promise<Findings> {
  if (isVecEnv(given)) {
    throw new OptionError("checkEnv needs one env, as in checkEnv(new MyEnv()), not a VecEnv.");
  }
  if (isThenable(given))
    throw new OptionError("checkEnv was given a promise of an env. Await it first.");
  const recipe = recipeOf(given);
  const envs = recipe ? await buildEnvs([recipe], 0) : [given];
  checkIsEnv(envs[0]);

  const findings = new Findings();
  const env = forTrial(envs[0], findings);
  const trial = new Trial(env, findings);
  const replaySteps = Math.min(steps, REPLAY_STEPS);
  try {
    // A field that reset() forgets may soon stop changing, so one run is taken while the env is new.
    const whenNew = await trial.replay(1, replaySteps);
    await checkPlay(trial, steps, findings);
    if (await checkSeeding(trial, whenNew, findings)) {
      await checkActionsMatter(trial, steps, findings);
      // There may be room for only one, as where each needs a port.
      const twins = recipe ? await buildEnvs([recipe], 1).catch(() => []) : [];
      envs.push(...twins);
      if (twins.length > 0) await checkTwin(trial, forTrial(twins[0], findings), whenNew, findings);
    }
    await checkState(env, trial, replaySteps, findings);
    if (!skipRenderCheck) await during("render()", () => checkRender(env));
  } catch (error) {
    // The env cannot be played any further.
    findings.error("stop", messageOf(error));
    findings.cause = (error as Error).cause;
  }
  if (recipe) await discardEnvs(envs as Env[]);
  return findings;
}

/** Says whether a seed repeats a run. */
async function checkSeeding(trial: Trial, whenNew: Moment[], findings: Findings): Promise<boolean> {
  const replay = (seed: number): Promise<Moment[]> => trial.replay(seed, whenNew.length - 1);
  if (!sameMoments(whenNew, await replay(1))) {
    findings.warn(
      "seed",
      "The same seed and actions gave two different runs, so training will not be repeatable. " +
        "Have reset() restore every field, and draw from new Random(seed) rather than Math.random().",
    );
    return false;
  }
  if (!sameMoments(await replay(0), await replay(0))) {
    findings.error(
      "seed",
      "Seed 1 gives a repeatable run but seed 0 does not. Test seed !== undefined: 0 is a seed.",
    );
    return false;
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
  return true;
}

async function checkActionsMatter(trial: Trial, steps: number, findings: Findings): Promise<void> {
  // Most envs show it soon. The longer try is for those in which only a last choice counts.
  for (const count of [Math.min(steps, REPLAY_STEPS), steps]) {
    if (!sameMoments(await trial.replay(1, count), await trial.replay(1, count, 2))) return;
  }
  if (steps < REPLAY_STEPS) return;
  findings.warn(
    "actions",
    `Other actions gave the same observations and rewards for ${steps} steps. Check how step() ` +
      `reads its action: a Discrete one is a number, and a Box's is an array, also with one element.`,
  );
}

async function checkTwin(
  trial: Trial,
  env: Env,
  alone: Moment[],
  findings: Findings,
): Promise<void> {
  const twin = new Trial(env, findings);
  const steps = alone.length - 1;
  const start = await trial.reset({ seed: 1 });
  await twin.replay(2, Math.min(steps, TWIN_STEPS), 2);
  if (sameMoments(alone, [start, ...(await trial.play(steps, new Random(1, "checkEnv")))])) return;
  findings.warn(
    "twin",
    "Playing one copy of the env changed another, so training on several, or evaluating, will go " +
      "wrong. Keep all that changes in the env's own fields, not in a module's variables or a shared object.",
  );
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
