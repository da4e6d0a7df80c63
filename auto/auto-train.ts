import { TrainingHistory, diagnose, type Diagnosis } from "../callbacks/index.js";
import { clamp } from "../core/arrays.js";
import { randomSeed } from "../core/random.js";
import { process } from "../host/node.js";
import { isNode } from "../host/platform.js";
import { usableCores } from "../host/workers/core-share.js";
import { checkNotInWorker } from "../host/workers/worker-mark.js";
import { loadModel, type BaseModel } from "../lib/index.js";
import { TrainingError, checkEnv } from "../vec-env/index.js";
import type { EnvRecipe } from "../vec-env/sources/env-recipe.js";
import { configOf, makeEnvs } from "./config.js";
import { checkAutoOptions, resolveEnv, type AutoEnv, type AutoTrainOptions } from "./options.js";
import { planRace, type Budget, type Plan } from "./plan.js";
import { isPortable, profileEnv, type EnvProfile } from "./profile.js";
import { showProgress, type AutoProgress } from "./progress.js";
import { Race, seedFor } from "./race.js";
import { summaryOf, textOf, type AutoReport, type AutoTrainResult } from "./report.js";
import type { Entry } from "./standings.js";

/** With only a target, races follow each other, each twice as long as the last. */
const FIRST_RACE_SECONDS = 20;
/** The part of the budget for each of measuring and checking the env. */
const STUDY_SHARE = 0.02;
const [PROFILE_STEPS, CHECK_STEPS] = [10_000, 1000];
/** The time for the last scoring, where there is no budget of time, and at the least. */
const [SCORING_SECONDS, HURRIED_SECONDS] = [10, 1];

export async function trainAutomatically(
  given: AutoEnv,
  options: AutoTrainOptions,
  startedAt: number,
): Promise<AutoTrainResult> {
  checkAutoOptions(options);
  checkNotInWorker("call of autoTrain");
  const { seconds = Infinity, timesteps = Infinity, seed = randomSeed(), signal } = options;
  const { threads: cores = usableCores(), progressBar = isNode && process.stderr.isTTY } = options;
  const env = resolveEnv(given);
  const evalEnv = options.evalEnv === undefined ? env : resolveEnv(options.evalEnv);
  signal?.throwIfAborted();

  const elapsed = (): number => (Date.now() - startedAt) / 1000;
  const progress = (): AutoProgress => {
    const { leader } = race;
    const bestReward = (leader && summaryOf(leader).bestReward) ?? undefined;
    return {
      seconds: elapsed(),
      timesteps: race.timesteps,
      recipe: leader?.recipe.name,
      bestReward,
    };
  };
  const race = new Race({
    ...{ env, evalEnv, seed, cores, signal },
    targetReward: options.targetReward ?? Infinity,
    async onCheckpoint({ best, settings }, leads) {
      if (leads)
        await options.onNewBest?.({
          bytes: best!.bytes!,
          config: configOf(env, settings, best!.timesteps),
        });
      options.onProgress?.(progress());
    },
  });

  const endProgress = progressBar ? showProgress(progress, { seconds, timesteps }) : undefined;
  try {
    const isOpenEnded = Math.min(seconds, timesteps) === Infinity;
    let budget = { seconds: isOpenEnded ? FIRST_RACE_SECONDS : seconds, timesteps };
    const profile = await studyEnv(env, budget, signal);
    profile.portable &&= isNode && isPortable(evalEnv);
    let plan: Plan;
    do {
      plan = planRace(profile, budget, cores, options.targetReward !== undefined);
      const forTraining = isOpenEnded
        ? budget.seconds
        : seconds - elapsed() - timeToScore(plan, profile, seconds);
      await race.run(plan, { seconds: Math.max(0, forTraining), timesteps });
      budget = { seconds: 2 * budget.seconds, timesteps };
    } while (isOpenEnded && !race.isStopped);

    const winner = winnerOf(race, signal);
    const model = await loadModel(winner.best!.bytes!);
    const allowed = signal?.aborted
      ? HURRIED_SECONDS
      : seconds < Infinity
        ? seconds - elapsed()
        : SCORING_SECONDS;
    const diagnosis = await scoreAfresh(model, winner, evalEnv, plan, {
      seed,
      cores,
      endsAt: Date.now() + 1000 * allowed,
    });
    const report: Omit<AutoReport, "text"> = {
      meanReward: diagnosis.agent?.meanReward ?? null,
      recipe: winner.recipe.name,
      config: configOf(env, winner.settings, winner.best!.timesteps),
      ...{ seed, seconds: elapsed(), timesteps: race.timesteps },
      stopReason: winner.best!.reachedTarget
        ? "targetReward"
        : race.isStopped
          ? "signal"
          : race.timesteps / timesteps > elapsed() / seconds
            ? "timesteps"
            : "seconds",
      runs: race.entries.map(summaryOf),
      diagnosis,
    };
    return { model, report: { ...report, text: textOf(report, winner) } };
  } finally {
    endProgress?.();
  }
}

/** Measures the env, and checks it for as long as its cost allows. */
async function studyEnv(env: EnvRecipe, budget: Budget, signal?: AbortSignal): Promise<EnvProfile> {
  const seconds = STUDY_SHARE * budget.seconds;
  const steps = clamp(Math.round(2 * STUDY_SHARE * budget.timesteps), 10, PROFILE_STEPS);
  const profile = await profileEnv(env, { steps, seconds, signal });
  signal?.throwIfAborted();
  // Replays make a short check take several times its steps.
  const affordable = Math.min(steps, Math.floor(seconds / profile.stepSeconds));
  const checkSteps = affordable >= 2 * CHECK_STEPS ? CHECK_STEPS : Math.ceil((affordable + 1) / 8);
  // Few steps would give false alarms, such as that no episode ends.
  await checkEnv(env, {
    steps: checkSteps,
    warn: checkSteps === CHECK_STEPS,
    skipRenderCheck: true,
  });
  return profile;
}

/** What to keep of the budget for `scoreAfresh`, which plays several rivals too. */
function timeToScore({ scoring }: Plan, { inPython }: EnvProfile, seconds: number): number {
  if (seconds === Infinity) return 0;
  return clamp(12 * scoring.seconds + (inPython ? 2 : 1), 0.03 * seconds, 0.15 * seconds);
}

function winnerOf({ leader, entries }: Race, signal?: AbortSignal): Entry {
  if (leader) return leader;
  signal?.throwIfAborted();
  const cause = entries.find(({ error }) => error)?.error ?? "The env did not answer in time.";
  throw new TrainingError(`No recipe gave a model. ${cause}`);
}

async function scoreAfresh(
  model: BaseModel,
  { history }: Entry,
  source: EnvRecipe,
  { scoring, vecEnv }: Plan,
  { seed, cores, endsAt }: { seed: number; cores: number; endsAt: number },
): Promise<Diagnosis> {
  const env = await makeEnvs(source, { nEnvs: scoring.nEnvs, vecEnv }, cores);
  try {
    return await diagnose(model, env, {
      // From another process it comes as plain data.
      history: history && Object.assign(new TrainingHistory(), history),
      seconds: Math.max(HURRIED_SECONDS, (endsAt - Date.now()) / 1000 - 0.1),
      seed: seedFor(seed, "fresh episodes"),
    });
  } finally {
    await env.close();
  }
}
