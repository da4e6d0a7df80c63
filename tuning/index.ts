import type { SearchSpace } from "./search-space.js";
import type { StudyResult } from "./study/study.js";
import type { TuneOptions } from "./tune-options.js";

export type { PrunerOptions } from "./pruning.js";
export type { SamplerOptions } from "./sampling/sampler.js";
export { search } from "./search-space.js";
export type { Choice, Dimension, ParamsOf, Range, SearchSpace } from "./search-space.js";
export type { StudyResult } from "./study/study.js";
export type { TrialRecord, TrialReport } from "./study/trial-record.js";
export type { TrialLearnOptions } from "./learn-and-score.js";
export type { Objective, Trial } from "./trial.js";
export type { TuneOptions } from "./tune-options.js";

/**
 * Searches `space` for the parameters that `objective` scores best. A trial that fails is recorded
 * and the search goes on; only if all of them fail does it throw.
 */
export async function tune<Space extends SearchSpace>(
  options: TuneOptions<Space>,
): Promise<StudyResult<Space>> {
  const { runSearch } = await import("./tune.js");
  return (await runSearch(options as unknown as TuneOptions)) as StudyResult<Space>;
}

/** Reads the study in a folder, also while a search is writing to it. */
export async function loadStudy(studyDir: string): Promise<StudyResult> {
  const { readStudy } = await import("./study/study-file.js");
  return readStudy(studyDir).result();
}
