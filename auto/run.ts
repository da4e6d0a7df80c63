import { TrainingHistory, evaluatePolicy } from "../callbacks/index.js";
import { inBackground } from "../host/platform.js";
import type { BaseModel } from "../lib/index.js";
import { TrainingError, type Awaitable, type VecEnv } from "../vec-env/index.js";
import type { EnvRecipe } from "../vec-env/sources/env-recipe.js";
import { makeEnvs, withModel, type RunSettings } from "./config.js";
import { againstRandom } from "../vec-env/multi-agent/constant-sum.js";

/** How every model of a race is scored: one episode in each of `nEnvs` envs, from the same starts. */
export interface Scoring {
  env: EnvRecipe;
  nEnvs: number;
  vecEnv: RunSettings["vecEnv"];
  /** An episode counts with what it has earned after this many steps. */
  stepLimit: number;
  seed: number;
  /** A guess at the time that it takes. */
  seconds: number;
  /** Whether the other teams play at random. */
  isContest?: boolean;
}

/** One recipe's training, from scratch. It is plain data wherever the envs are portable. */
export interface Run {
  env: EnvRecipe;
  settings: RunSettings;
  scoring: Scoring;
  threads: number;
  timesteps: number;
  /** As `Date.now()` counts, which all processes share. */
  deadline: number;
  targetReward: number;
}

/** A model during a run. */
export interface Checkpoint {
  timesteps: number;
  /** −Infinity if there was no time to score it. */
  meanReward: number;
  standardError: number;
  reachedTarget: boolean;
  scoringSeconds: number;
  /** Only if it is the best of its run so far. */
  bytes?: Uint8Array;
}

export interface RunOutcome {
  timesteps: number;
  /** After the first update, which also compiles. Undefined if there was no second. */
  stepsPerSecond: number | undefined;
  history: TrainingHistory;
  /** Why the run ended early, if its numbers went wrong. */
  error?: string;
}

export type Report = (checkpoint: Checkpoint) => Awaitable<unknown>;

/** A run is scored at most so many times, and trains so many steps for each step of scoring. */
const [MAX_EVALUATIONS, TRAINING_PER_SCORING] = [25, 6];
/** Past the deadline, the time that a last evaluation may still take. */
const GRACE_MS = 300;

export async function train(run: Run, report: Report, signal?: AbortSignal): Promise<RunOutcome> {
  const { env, nEnvs, vecEnv, stepLimit, isContest } = run.scoring;
  const limit = { name: "TimeLimit", options: { maxEpisodeSteps: stepLimit } } as const;
  const limited = { ...env, wrappers: [...(env.wrappers ?? []), limit] };
  const evalEnv = await makeEnvs(limited, { nEnvs, vecEnv }, run.threads);
  try {
    return await withModel(run.env, run.settings, run.threads, (model) =>
      new ScoredTraining(run, model, isContest ? againstRandom(evalEnv) : evalEnv, report).go(
        signal,
      ),
    );
  } finally {
    await evalEnv.close();
  }
}

class ScoredTraining {
  #best = -Infinity;
  #scoredAt = -1;
  #nextScoring: number;
  #scoringMs: number;
  /** If not, episodes are so slow that scoring would leave little time to train. */
  readonly #canScore: boolean;

  constructor(
    readonly run: Run,
    readonly model: BaseModel,
    readonly evalEnv: VecEnv,
    readonly report: Report,
  ) {
    this.#scoringMs = 1000 * run.scoring.seconds;
    this.#canScore = 2 * this.#scoringMs <= Math.max(GRACE_MS, run.deadline - Date.now());
    this.#nextScoring = run.settings.scheduleTimesteps / MAX_EVALUATIONS;
  }

  async go(stop?: AbortSignal): Promise<RunOutcome> {
    const { run, model } = this;
    const history = new TrainingHistory();
    const signal = signalAt(run.deadline + GRACE_MS, stop);
    let last = { timesteps: 0, time: Date.now() };
    let first: typeof last | undefined;
    const outcome = (error?: string): RunOutcome => {
      const rate = first && (1000 * (last.timesteps - first.timesteps)) / (last.time - first.time);
      const stepsPerSecond = rate && Number.isFinite(rate) ? rate : undefined;
      return { timesteps: model.numTimesteps, stepsPerSecond, history, error };
    };
    // Only between updates is a model one that `train` can end on.
    const onUpdate = (): Awaitable<boolean> => {
      const [timesteps, time] = [model.numTimesteps, Date.now()];
      const isLast =
        2 * timesteps - last.timesteps > run.timesteps ||
        2 * time - last.time + (this.#canScore ? this.#scoringMs : 0) > run.deadline;
      last = { timesteps, time };
      first ??= last;
      if (!this.#canScore) return !isLast;
      if (!isLast && timesteps < this.#nextScoring) return true;
      return this.#score(signal).then((reachedTarget) => {
        last.time = Date.now();
        return !reachedTarget && !isLast;
      });
    };
    try {
      await model.learn(run.timesteps, { callback: [history, { onUpdate }], signal });
    } catch (error) {
      if (error instanceof TrainingError) return outcome(error.message);
      throw error;
    }
    if (this.#scoredAt < 0)
      await this.#offer({ meanReward: -Infinity, standardError: 0, reachedTarget: false });
    return outcome();
  }

  /** Says whether the model has reached the target. */
  async #score(signal: AbortSignal): Promise<boolean> {
    const { scoring, settings, targetReward } = this.run;
    const episodes = this.evalEnv.numEnvs;
    const play = (seed: number): ReturnType<typeof evaluatePolicy> =>
      evaluatePolicy(this.model, this.evalEnv, { nEvalEpisodes: episodes, seed, signal });
    try {
      const start = Date.now();
      const { meanReward, stdReward, episodeLengths } = await play(scoring.seed);
      this.#scoringMs = Date.now() - start;
      this.#scoredAt = this.model.numTimesteps;
      const cost = TRAINING_PER_SCORING * episodes * Math.max(...episodeLengths);
      this.#nextScoring =
        this.#scoredAt + Math.max(cost, settings.scheduleTimesteps / MAX_EVALUATIONS);
      // The first of many tries to pass is often a lucky one, so it must pass again on other starts.
      const reachedTarget =
        meanReward >= targetReward &&
        (await play(scoring.seed + this.#scoredAt + scoring.nEnvs)).meanReward >= targetReward;
      await this.#offer({
        meanReward,
        standardError: stdReward / Math.sqrt(episodes),
        reachedTarget,
      });
      return reachedTarget;
    } catch (error) {
      if (signal.aborted && error === signal.reason) return false;
      throw error;
    }
  }

  async #offer(score: Omit<Checkpoint, "timesteps" | "scoringSeconds" | "bytes">): Promise<void> {
    const isBest = score.meanReward >= this.#best || score.reachedTarget;
    if (isBest) this.#best = score.meanReward;
    const bytes = isBest ? await this.model.serialize({ replayBuffer: false }) : undefined;
    await this.report({
      ...score,
      timesteps: this.model.numTimesteps,
      scoringSeconds: this.#scoringMs / 1000,
      bytes,
    });
  }
}

/** Aborts at that time, or when `stop` does. */
export function signalAt(time: number, stop?: AbortSignal): AbortSignal {
  const clock = new AbortController();
  if (Number.isFinite(time))
    inBackground(setTimeout(() => clock.abort(), Math.max(0, time - Date.now())));
  return stop ? AbortSignal.any([clock.signal, stop]) : clock.signal;
}
