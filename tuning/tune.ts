import { Backlog } from "../host/files/backlog.js";
import { OptionError, TrainingError, randomSeed } from "../core/index.js";
import { usableCores } from "../host/workers/core-share.js";
import { redisAddress } from "../distributed/address.js";
import { checkNotInJob } from "../host/workers/worker-mark.js";
import { isDeepStrictEqual } from "../host/platform.js";
import { Coordinator } from "./coordinator.js";
import { InlineRunner } from "./running/inline-runner.js";
import { PoolRunner } from "./running/pool-runner.js";
import type { TrialRunner } from "./running/trial-runner.js";
import { describeDimension, type Dimension } from "./search-space.js";
import { STUDY_FORMAT, type StudyHeader } from "./study/entries.js";
import { StudyFile } from "./study/study-file.js";
import { Study, type StudyResult } from "./study/study.js";
import { writeTrialsTable } from "./study/trials-table.js";
import { planSearch, type SearchPlan, type TuneOptions } from "./tune-options.js";

/** What `tune` does. It stands apart so that only programs that search load it. */
export async function runSearch(options: TuneOptions): Promise<StudyResult> {
  checkNotInJob("tune");
  const plan = planSearch(options);
  const runner = await makeRunner(plan);
  const { space, direction, seed = randomSeed() } = plan;
  const header = { format: STUDY_FORMAT, id: crypto.randomUUID(), space, direction, seed };
  const file = plan.studyDir === undefined ? undefined : new StudyFile(plan.studyDir);
  try {
    const study =
      (await file?.open(header, (stored) => checkSame(stored, plan))) ?? new Study(header);
    await new Coordinator(study, runner, plan).run();
    if (file) await writeTrialsTable(study, file.folder);
    return checkAnySucceeded(study.result(), plan);
  } finally {
    await Backlog.catchUp();
    file?.close();
  }
}

async function makeRunner(plan: SearchPlan): Promise<TrialRunner> {
  const address = redisAddress(plan);
  if (!address) return localRunner(plan);
  const { RedisRunner } = await import("../distributed/tuning/redis-runner.js");
  return new RedisRunner(
    address,
    plan.objective,
    plan.nWorkers === 0 ? undefined : localRunner(plan),
  );
}

function localRunner({ objective, nWorkers, nTrials, trialTimeout }: SearchPlan): TrialRunner {
  if (typeof objective !== "function") {
    return new PoolRunner(objective, Math.min(nWorkers ?? usableCores(), nTrials), trialTimeout);
  }
  if ((nWorkers ?? 1) === 1) return new InlineRunner(objective);
  throw new OptionError(
    `tune was given a function and ${nWorkers} workers, but a function cannot be sent to a ` +
      `worker. Export it from a file of its own, and write objective: { module: "./objective.js" }.`,
  );
}

/** Trials of another space or direction cannot be compared with the stored ones. */
function checkSame(stored: StudyHeader, { space, direction, seed, studyDir }: SearchPlan): void {
  const describe = (dimension?: Dimension): string =>
    dimension ? describeDimension(dimension) : "absent";
  const changes = Object.keys({ ...stored.space, ...space })
    .filter((name) => !isDeepStrictEqual(stored.space[name], space[name]))
    .map(
      (name) => `${name} was ${describe(stored.space[name])} and is now ${describe(space[name])}`,
    );
  if (direction !== stored.direction) changes.push(`its direction was ${stored.direction}`);
  if (seed !== undefined && seed !== stored.seed) changes.push(`its seed was ${stored.seed}`);
  if (changes.length === 0) return;
  throw new OptionError(
    `The study in ${studyDir} is of another search: ${changes.join("; ")}. ` +
      `Put that back to go on with it, or choose another folder for a new study.`,
  );
}

function checkAnySucceeded(result: StudyResult, { studyDir }: SearchPlan): StudyResult {
  const { trials } = result;
  if (trials.length === 0 || trials.some(({ state }) => state !== "failed")) return result;
  const advice = studyDir
    ? "Once that is mended, go on with retryFailed (--retry-failed) to run them again. "
    : "";
  throw new TrainingError(
    `All ${trials.length} trials failed. ${advice}The first one's error: ${trials[0].error}`,
  );
}
