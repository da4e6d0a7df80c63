import { join } from "node:path";
import { messageOf, OptionError, TrainingError } from "../../core/errors.js";
import { readConfigFile } from "../../host/files/config-file.js";
import { JobPool } from "../../host/workers/job-pool.js";
import { usableCores } from "../../host/workers/core-share.js";
import { interruptibly } from "../interrupts.js";
import { roundNumber, sayUnless, writeJson } from "../output.js";
import { estimateMean } from "./confidence-interval.js";
import { planRun, type TrainFlags, type RunPlan } from "./plan.js";
import { RunFolder } from "./run-folder.js";
import type { SeedJob } from "./seed-entry.js";
import { withModel } from "./setup.js";

const CONFIDENCE = 0.95;
const MAX_SEEDS = 1000;

interface Group extends RunPlan {
  folder: RunFolder;
  nSeeds: number;
}

interface SeedResult {
  seed: number;
  meanReward?: number;
  error?: string;
}

/** `steady-rl train --seeds`: one run for each seed, side by side, and the mean of their scores. */
export async function trainSeeds(
  flags: TrainFlags,
  given: readonly object[],
  resumed?: RunFolder,
): Promise<void> {
  if ((flags.seeds ?? 0) > MAX_SEEDS) {
    throw new OptionError(`--seeds is ${flags.seeds} but can be at most ${MAX_SEEDS}.`);
  }
  const nSeeds = resumed ? await seedsToResume(resumed, flags) : flags.seeds!;
  const plan = await planRun(flags, given, resumed);
  const { Algorithm, settings, typed } = plan;
  // Wrong settings show once, leave no folder behind, and are not written into a resumed group's.
  if (!resumed || typed.length > 0)
    await withModel(settings, { evaluates: false, typed }, async () => {});
  const folder = resumed ?? RunFolder.create(flags.out, Algorithm.optionSchema.title, settings.env);
  const group = { ...plan, folder, nSeeds };
  const say = sayUnless(flags.quiet);
  const unlock = folder.lock();
  try {
    await folder.describeMany("seeds", settings, { nSeeds });
    const nJobs = Math.min(flags.jobs ?? usableCores(), nSeeds);
    say(`Training ${nSeeds} seeds on ${settings.env}, ${nJobs} at a time, in ${folder.path}`);
    flags.onFolder?.(folder.path, settings);
    const runs = await interruptibly((signal) => runSeeds(group, nJobs, signal, say), {
      saves: true,
    });
    if (runs.length < nSeeds) return say(`To go on: steady-rl train --out ${folder.path} --resume`);
    await summarize(group, runs, say);
  } finally {
    unlock();
  }
}

async function seedsToResume(folder: RunFolder, { seeds }: TrainFlags): Promise<number> {
  const plan = folder.has("seeds")
    ? await readConfigFile(folder.file("seeds"))
    : folder.pendingPlan("seeds");
  const before = Number(plan.nSeeds ?? seeds);
  const nSeeds = seeds ?? before;
  if (nSeeds >= before && nSeeds >= 2 && nSeeds <= MAX_SEEDS) return nSeeds;
  throw new OptionError(
    `${folder.file("seeds")} counts ${before} seeds. --resume can add some, but not drop any.`,
  );
}

/** The results in the order of their seeds, without those that `signal` stopped. */
async function runSeeds(
  { folder, settings, typed, nSeeds, envsMoved }: Group,
  nJobs: number,
  signal: AbortSignal,
  say: (line: string) => void,
): Promise<SeedResult[]> {
  const pool = new JobPool<SeedJob, number | undefined>("#dist/cli/training/seed-entry.js", nJobs);
  const waiting = Array.from({ length: nSeeds }, (_, index) => settings.seed! + index);
  const results: SeedResult[] = [];
  const runSeed = async (seed: number): Promise<void> => {
    const out = join(folder.path, `seed_${seed}`);
    const job = { settings: { ...settings, seed }, out, typed, envsMoved };
    try {
      const meanReward = await pool.run(job, { signal, stopsItself: true });
      if (meanReward === undefined) return;
      results.push({ seed, meanReward });
      say(`Seed ${seed}: mean reward ${roundNumber(meanReward)}`);
    } catch (error) {
      if (!signal.aborted) results.push({ seed, error: messageOf(error) });
    }
  };
  const work = async (): Promise<void> => {
    while (waiting.length > 0 && !signal.aborted) await runSeed(waiting.shift()!);
  };
  await Promise.all(Array.from({ length: nJobs }, work)).finally(() => pool.close());
  return results.sort((a, b) => a.seed - b.seed);
}

async function summarize(
  { folder, settings, nSeeds }: Group,
  runs: readonly SeedResult[],
  say: (line: string) => void,
): Promise<void> {
  const failed = runs.filter(({ error }) => error !== undefined);
  if (failed.length > 0) {
    await writeJson(folder.file("seeds"), { nSeeds, runs });
    throw new TrainingError(
      `${failed.length} of ${nSeeds} seeds failed, so there is no mean: that of the others would ` +
        `flatter. To try again: steady-rl train --out ${folder.path} --resume` +
        failed.map(({ seed, error }) => `\nSeed ${seed}: ${error}`).join(""),
    );
  }
  const estimate = estimateMean(
    runs.map(({ meanReward }) => meanReward!),
    CONFIDENCE,
  );
  await writeJson(folder.file("seeds"), { nSeeds, ...estimate, confidence: CONFIDENCE, runs });
  const [mean, low, high] = [estimate.mean, estimate.low, estimate.high].map(roundNumber);
  say(
    `Mean reward ${mean}, ${100 * CONFIDENCE}% confidence interval ${low} to ${high}, ` +
      `over ${nSeeds} seeds of ${settings.evalEpisodes} episodes each`,
  );
}
