import { clamp, randomSeed } from "../core/index.js";
import { process } from "../host/node.js";
import { isNode } from "../host/platform.js";
import { usableCores } from "../host/workers/core-share.js";
import { checkNotInWorker } from "../host/workers/worker-mark.js";
import { loadModel } from "../lib/index.js";
import { TrainingError, checkEnv } from "../vec-env/index.js";
import { configOf } from "./config.js";
import { scoreAfresh, timeToScore } from "./fresh-score.js";
import { checkAutoOptions, resolveEnv, type AutoEnv, type AutoTrainOptions } from "./options.js";
import { planRace, type Budget, type Plan } from "./plan.js";
import { isPortable, profileEnv, type EnvProfile } from "./profile.js";
import { showProgress, type AutoProgress } from "./progress.js";
import { Race, type RaceSetup } from "./race.js";
import { reportOf, summaryOf, type AutoTrainResult } from "./report.js";
import type { Entry } from "./standings.js";

/** With only a target, races follow each other, each twice as long as the last. */
const FIRST_RACE_SECONDS = 20;
/** The part of the budget for each of measuring and checking the env. */
const STUDY_SHARE = 0.02;
const [PROFILE_STEPS, CHECK_STEPS] = [10_000, 1000];

export async function trainAutomatically(
  given: AutoEnv,
  options: AutoTrainOptions,
  startedAt: number,
): Promise<AutoTrainResult> {
  checkAutoOptions(options);
  checkNotInWorker("call of autoTrain");
  const { seconds = Infinity, timesteps = Infinity, targetReward = Infinity, signal } = options;
  const { seed = randomSeed(), threads: cores = usableCores(), onNewBest, onProgress } = options;
  const { progressBar = isNode && process.stderr.isTTY } = options;
  const env = resolveEnv(given);
  const evalEnv = options.evalEnv === undefined ? env : resolveEnv(options.evalEnv);
  signal?.throwIfAborted();

  const setup: RaceSetup = {
    ...{ env, evalEnv, seed, cores, targetReward, signal },
    async onCheckpoint({ best, settings }, leads) {
      const config = configOf(env, settings, best!.timesteps);
      if (leads) await onNewBest?.({ bytes: best!.bytes!, config });
      onProgress?.(progress());
    },
  };
  const race = new Race(setup);
  const progress = (): AutoProgress => {
    const leader = race.leader && summaryOf(race.leader);
    return {
      seconds: (Date.now() - startedAt) / 1000,
      timesteps: race.timesteps,
      recipe: leader?.recipe,
      bestReward: leader?.bestReward ?? undefined,
    };
  };

  const [budget, deadline] = [{ seconds, timesteps }, startedAt + 1000 * seconds];
  const endProgress = progressBar ? showProgress(progress, budget) : undefined;
  try {
    const plan = await runRaces(race, setup, budget, deadline);
    const winner = winnerOf(race, signal);
    const model = await loadModel(winner.best!.bytes!);
    const diagnosis = await scoreAfresh(model, winner, setup, plan, deadline, seconds);
    return {
      model,
      report: reportOf(race, setup, { budget, seconds: progress().seconds, diagnosis }),
    };
  } finally {
    endProgress?.();
  }
}

/** Gives the plan of the last race. */
async function runRaces(
  race: Race,
  setup: RaceSetup,
  whole: Budget,
  deadline: number,
): Promise<Plan> {
  const isOpenEnded = Math.min(whole.seconds, whole.timesteps) === Infinity;
  const budget = isOpenEnded ? { ...whole, seconds: FIRST_RACE_SECONDS } : { ...whole };
  const profile = await studyEnv(setup, budget);
  for (; ; budget.seconds *= 2) {
    const plan = planRace(profile, budget, setup.cores, setup.targetReward < Infinity);
    const left = (deadline - Date.now()) / 1000 - timeToScore(plan, profile, whole.seconds);
    await race.run(plan, { ...budget, seconds: clamp(left, 0, budget.seconds) });
    if (!isOpenEnded || race.isStopped) return plan;
  }
}

/** Measures the env, and checks it for as long as its cost allows. */
async function studyEnv({ env, evalEnv, signal }: RaceSetup, budget: Budget): Promise<EnvProfile> {
  const seconds = STUDY_SHARE * budget.seconds;
  const steps = clamp(Math.round(2 * STUDY_SHARE * budget.timesteps), 10, PROFILE_STEPS);
  const profile = await profileEnv(env, { steps, seconds, signal });
  signal?.throwIfAborted();
  // Replays make a short check take several times its steps.
  const affordable = Math.min(steps, Math.floor(seconds / profile.stepSeconds));
  const full = Math.max(CHECK_STEPS, Math.ceil(1.5 * (profile.episodeLength ?? 0)));
  const isFull = affordable >= 2 * full;
  await checkEnv(env, {
    steps: isFull ? full : Math.ceil((affordable + 1) / 8),
    // Few steps would give false alarms, such as that no episode ends.
    warn: isFull,
    skipRenderCheck: true,
  });
  return { ...profile, portable: profile.portable && isNode && isPortable(evalEnv) };
}

function winnerOf({ leader, entries }: Race, signal?: AbortSignal): Entry {
  if (leader) return leader;
  signal?.throwIfAborted();
  const cause = entries.find(({ error }) => error)?.error ?? "The env did not answer in time.";
  throw new TrainingError(`No recipe gave a model. ${cause}`);
}
