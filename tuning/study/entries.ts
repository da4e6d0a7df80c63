import { isRecord } from "../../core/serializable.js";
import type { TrialOutcome } from "../running/trial-runner.js";
import { allows, type Params, type SearchSpace } from "../search-space.js";
import type { Direction } from "./trial-record.js";

export const STUDY_FORMAT = 1;

/** What a study is about. It never changes. */
export interface StudyHeader {
  readonly format: number;
  readonly id: string;
  readonly space: SearchSpace;
  readonly direction: Direction;
  readonly seed: number;
}

/** One thing that happened to a trial. A study's state follows from these alone. */
export type Entry = { readonly trial: number } & (
  | { readonly event: "create"; readonly params: Params; readonly seed: number }
  | { readonly event: "start" }
  | { readonly event: "report"; readonly step: number; readonly value: number }
  | ({ readonly event: "finish"; readonly seconds: number } & TrialOutcome)
  // It was stopped from outside, or is retried, so its count of attempts starts again.
  | { readonly event: "reopen" }
);

/** Whether `value`, read from a file, can come next in a study that has `nTrials` trials. */
export function isEntry(value: unknown, space: SearchSpace, nTrials: number): value is Entry {
  if (!isRecord(value) || !Number.isInteger(value.trial)) return false;
  const entry = value as Entry;
  if (entry.event === "create") {
    const { trial, params, seed } = entry;
    const fits = (name: string): boolean => allows(space[name], params?.[name]);
    return trial === nTrials && Number.isSafeInteger(seed) && Object.keys(space).every(fits);
  }
  if (entry.trial < 0 || entry.trial >= nTrials) return false;
  if (entry.event === "report") return [entry.step, entry.value].every(Number.isFinite);
  if (entry.event !== "finish") return ["start", "reopen"].includes(entry.event);
  if (!Number.isFinite(entry.seconds)) return false;
  if (entry.state === "complete") return Number.isFinite(entry.value);
  return entry.state === "failed" ? typeof entry.error === "string" : entry.state === "pruned";
}
