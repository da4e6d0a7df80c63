import type { JobPool } from "../host/workers/job-pool.js";
import { Random } from "../vec-env/index.js";
import type { EnvRecipe } from "../vec-env/sources/env-recipe.js";
import { HEATS_SHARE, type Budget, type Plan } from "./plan.js";
import type { Recipe } from "./recipes.js";
import { signalAt, train, type Checkpoint, type Run, type RunOutcome } from "./run.js";
import { byStanding, type Entry } from "./standings.js";

export interface RaceSetup {
  env: EnvRecipe;
  evalEnv: EnvRecipe;
  seed: number;
  cores: number;
  targetReward: number;
  signal: AbortSignal | undefined;
  /** Hears of each evaluation, and whether it gave a new leader. */
  onCheckpoint(this: void, entry: Entry, leads: boolean): Promise<void>;
}

/** A process that runs this far past its deadline is stuck in its env. */
const STUCK_MS = 5000;
/** The speed of a heat is a guess. A rate that falls too slowly does less harm than one that falls too soon. */
const OPTIMISM = 3;

/**
 * Runs recipes and keeps the best model of each run. A finalist starts again from scratch, which
 * costs it little, so that its schedules span its run and plain settings repeat it.
 */
export class Race {
  readonly entries: Entry[] = [];
  readonly #setup: RaceSetup;
  readonly #over = new AbortController();
  readonly #stop: AbortSignal;
  #telling = Promise.resolve();

  constructor(setup: RaceSetup) {
    this.#setup = setup;
    this.#stop = AbortSignal.any([this.#over.signal, setup.signal ?? this.#over.signal]);
  }

  get leader(): Entry | undefined {
    return this.entries.toSorted(byStanding).find(({ best }) => best);
  }

  get timesteps(): number {
    return this.entries.reduce((sum, { timesteps }) => sum + timesteps, 0);
  }

  /** Whether the target was reached, or the signal has come. */
  get isStopped(): boolean {
    return this.#stop.aborted;
  }

  async run(plan: Plan, budget: Budget): Promise<void> {
    const { recipes, lanes, finalists } = plan;
    const [start, stepsBefore] = [Date.now(), this.timesteps];
    const deadline = start + 1000 * budget.seconds;
    const pool = lanes > 1 ? await openPool(lanes) : undefined;
    try {
      const turns = Math.ceil(recipes.length / lanes);
      const heats =
        recipes.length < 2
          ? []
          : await this.#inLanes(recipes, lanes, (recipe, index) => {
              const share = (HEATS_SHARE * (Math.floor(index / lanes) + 1)) / turns;
              return this.#enter(recipe, "heat", plan, pool, {
                deadline: start + 1000 * share * budget.seconds,
                timesteps: Math.floor((HEATS_SHARE * budget.timesteps) / recipes.length),
                stepsPerSecond: OPTIMISM * plan.stepsPerSecond,
              });
            });
      const leaders = heats
        .filter(({ error }) => !error)
        .sort(byStanding)
        .slice(0, finalists);
      const left = budget.timesteps - (this.timesteps - stepsBefore);
      await this.#inLanes(leaders.length > 0 ? leaders : [undefined], lanes, (heat) =>
        this.#enter(heat?.recipe ?? recipes[0], "final", plan, pool, {
          deadline,
          timesteps: Math.floor(left / finalists),
          stepsPerSecond: heat?.stepsPerSecond ?? plan.stepsPerSecond,
        }),
      );
    } finally {
      await pool?.close();
    }
  }

  /** Works through `items`, so many at a time. An error ends all the work. */
  async #inLanes<Item>(
    items: Item[],
    lanes: number,
    work: (item: Item, index: number) => Promise<Entry | undefined>,
  ): Promise<Entry[]> {
    const entries: (Entry | undefined)[] = [];
    let next = 0;
    const lane = async (): Promise<void> => {
      while (next < items.length && !this.isStopped) {
        const index = next++;
        entries[index] = await work(items[index], index);
      }
    };
    const running = Array.from({ length: lanes }, lane);
    try {
      await Promise.all(running);
    } catch (error) {
      this.#over.abort();
      await Promise.allSettled(running);
      throw error;
    }
    return entries.filter((entry) => entry !== undefined);
  }

  async #enter(
    recipe: Recipe,
    stage: Entry["stage"],
    plan: Plan,
    pool: Pool | undefined,
    {
      deadline,
      timesteps,
      stepsPerSecond,
    }: Pick<Run, "deadline" | "timesteps"> & { stepsPerSecond: number },
  ): Promise<Entry | undefined> {
    const { env, evalEnv, seed, cores, targetReward } = this.#setup;
    const { vecEnv, lanes, scoring, randomReward } = plan;
    const start = Date.now();
    if (start >= deadline && this.leader) return undefined;
    const expected = Math.min(timesteps, (stepsPerSecond * (deadline - start)) / 1000);
    const settings = {
      ...recipe.settingsFor(plan.steps[stage]),
      normalize: true,
      vecEnv,
      seed: seedFor(seed, `run ${this.entries.length}`),
      scheduleTimesteps: Math.max(1, Math.round(expected)),
    };
    const entry: Entry = { recipe, stage, settings, randomReward, timesteps: 0, seconds: 0 };
    this.entries.push(entry);
    const run: Run = {
      ...{ env, settings, deadline, timesteps, targetReward },
      threads: Math.max(1, Math.floor(cores / lanes)),
      scoring: { ...scoring, env: evalEnv, vecEnv, seed: seedFor(seed, "scoring") },
    };
    const report = (checkpoint: Checkpoint): Promise<void> => {
      Object.assign(entry, {
        timesteps: checkpoint.timesteps,
        seconds: (Date.now() - start) / 1000,
      });
      // One at a time, so that a slow listener cannot write an older best over a newer one.
      return (this.#telling = this.#telling.then(() => this.#note(entry, checkpoint)));
    };
    const outcome = await (pool
      ? this.#inProcess(pool, run, report)
      : train(run, report, this.#stop));
    await this.#telling;
    return Object.assign(entry, outcome, { seconds: (Date.now() - start) / 1000 });
  }

  async #inProcess(
    pool: Pool,
    run: Run,
    answer: (checkpoint: Checkpoint) => Promise<void>,
  ): Promise<RunOutcome | undefined> {
    const signal = signalAt(run.deadline + STUCK_MS, this.#stop);
    try {
      return await pool.run(run, { answer, signal });
    } catch (error) {
      if (signal.aborted) return undefined;
      throw error;
    }
  }

  async #note(entry: Entry, checkpoint: Checkpoint): Promise<void> {
    const isBetter = checkpoint.bytes && byStanding({ ...entry, best: checkpoint }, entry) <= 0;
    if (isBetter) entry.best = checkpoint;
    if (checkpoint.reachedTarget) this.#over.abort();
    await this.#setup.onCheckpoint(entry, Boolean(isBetter) && entry === this.leader);
  }
}

type Pool = JobPool<Run, RunOutcome, Checkpoint>;

async function openPool(lanes: number): Promise<Pool> {
  const { JobPool } = await import("../host/workers/job-pool.js");
  return new JobPool("#dist/auto/run-entry.js", lanes);
}

/** Envs take consecutive seeds, so those of different uses must lie far apart. */
export function seedFor(seed: number, use: string): number {
  return new Random(seed, use).bits() >>> 1;
}
