import {
  BOOLEAN,
  OBJECT,
  checkOptions,
  choice,
  group,
  required,
  rule,
} from "../../../core/options/index.js";
import type { Spaces } from "../../../policies/policy.js";

/** A column's name for each element of a space, in order. A Dict or Tuple has such names for each part. */
export type ColumnNames = string | readonly ColumnNames[] | { readonly [key: string]: ColumnNames };

/** The file's names for its columns, where they are not those of `saveCsv`. `null` ignores a column. */
export interface CsvColumns {
  /** What was seen before the row's action. */
  observation?: ColumnNames;
  action?: ColumnNames;
  /** What the row's action earned. With `null`, rewards are 0, which is enough for `pretrain`. */
  reward?: string | null;
  /** Without it, the next row's observation follows the action. */
  nextObservation?: ColumnNames | null;
  /** Any text or number that changes when a new episode begins. */
  episode?: string | null;
  /** Counts the steps of each episode, from 0 or 1. */
  step?: string | null;
  /** Numbers or ISO dates. They only serve to check that the rows are in order. */
  time?: string | null;
  /** True in the first row of an episode. */
  episodeStart?: string | null;
  /** True where an episode ends, for either of the two reasons below. */
  done?: string | null;
  /** True where an episode reaches an end state. */
  terminated?: string | null;
  /** True where an episode is cut short, as by a time limit. */
  truncated?: string | null;
}

/** The options of `ExpertDataset.fromCsv`. */
export interface DatasetCsvOptions {
  /** Anything with the two spaces. The file's numbers are in its units. */
  env: Spaces;
  columns?: CsvColumns;
  /** Where the file does not say how episodes end: true at an end state, false if they are cut short. */
  terminated?: boolean;
  /** The decimal mark, for a file whose numbers all look like 1.234. */
  decimal?: "." | ",";
  /** Whether to refuse numbers that are well outside their Box, as in other units. Default true. */
  checkBounds?: boolean;
}

const isName = (value: unknown): boolean => typeof value === "string" && value.trim() !== "";
const NAME = rule("a column's name, or null", (value) => value === null || isName(value));
const NAMES = rule("names of columns", (value) => isName(value) || Object(value) === value);

export function checkCsvOptions(options: DatasetCsvOptions): void {
  checkOptions("ExpertDataset.fromCsv", options, {
    env: required({ ...OBJECT, title: "an env, or { observationSpace, actionSpace }" }),
    columns: group("", {
      ...{ observation: NAMES, action: NAMES, reward: NAME },
      nextObservation: rule("names of columns, or null", (x) => x === null || NAMES.accepts!(x)),
      ...{ episode: NAME, step: NAME, time: NAME, episodeStart: NAME },
      ...{ done: NAME, terminated: NAME, truncated: NAME },
    }),
    terminated: BOOLEAN,
    decimal: choice([".", ","]),
    checkBounds: BOOLEAN,
  });
}
