import { TrainingHistory, diagnose, type Diagnosis } from "../callbacks/index.js";
import { clamp } from "../core/arrays.js";
import type { BaseModel } from "../lib/index.js";
import { makeEnvs } from "./config.js";
import type { Plan } from "./plan.js";
import type { EnvProfile } from "./profile.js";
import { seedFor, type RaceSetup } from "./race.js";
import type { Entry } from "./standings.js";

/** The time to play for where there is no budget of time, and after a signal. */
const [USUAL_SECONDS, HURRIED_SECONDS] = [10, 1];
/** The most of the budget to keep for one round of fresh episodes, and to go over it by for one. */
const [ROUND_SHARE, OVERRUN_SHARE] = [0.35, 0.1];

/** What to keep of a budget of `seconds` for `scoreAfresh`, which plays several rivals too. */
export function timeToScore({ scoring }: Plan, { inPython }: EnvProfile, seconds: number): number {
  if (seconds === Infinity) return 0;
  const ample = clamp(12 * scoring.seconds + (inPython ? 2 : 1), 0.03 * seconds, 0.15 * seconds);
  const round = 1.5 * scoring.seconds;
  return round <= ROUND_SHARE * seconds ? Math.max(ample, round) : ample;
}

/** Diagnoses the winner on episodes that had no part in choosing it. */
export async function scoreAfresh(
  model: BaseModel,
  { history, best }: Entry,
  { evalEnv, seed, cores, signal }: RaceSetup,
  { scoring, vecEnv }: Plan,
  deadline: number,
  budgetSeconds: number,
): Promise<Diagnosis> {
  const env = await makeEnvs(evalEnv, { nEnvs: scoring.nEnvs, vecEnv }, cores);
  const left = deadline < Infinity ? (deadline - Date.now()) / 1000 - 0.1 : USUAL_SECONDS;
  // One round of episodes is worth going a little over the budget.
  const round = Math.min(1.5 * best!.scoringSeconds, left + OVERRUN_SHARE * budgetSeconds);
  const seconds = Math.max(left, round, HURRIED_SECONDS);
  try {
    return await diagnose(model, env, {
      // From another process it comes as plain data.
      history: history && Object.assign(new TrainingHistory(), history),
      seed: seedFor(seed, "fresh episodes"),
      ...(signal?.aborted ? { seconds: HURRIED_SECONDS } : { seconds, signal }),
    });
  } finally {
    await env.close();
  }
}
