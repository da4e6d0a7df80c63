import { writeAtomically } from "../../host/files/atomic-write.js";
import { cannotWrite } from "../../host/files/cannot-write.js";
import { asText, formatCsv } from "../../host/files/csv-text.js";
import { join } from "../../host/node.js";
import { emitWarning } from "../../host/platform.js";
import type { Study } from "./study.js";

/** Writes `trials.csv`, a row for each trial. It is for people: nothing reads it back. */
export function writeTrialsTable({ header, trials }: Study, folder: string): Promise<void> {
  const names = Object.keys(header.space);
  const rows = trials.map(({ number, state, value, seconds, seed, params, error }) => [
    ...[number, state, value, seconds, seed],
    ...names.map((name) => params[name]),
    error?.split("\n")[0],
  ]);
  const columns = names.map((name) => `params/${name}`);
  const heads = ["trial", "state", "value", "seconds", "seed", ...columns, "error"];
  const toCell = (value: unknown): string =>
    typeof value === "string" ? asText(value) : (JSON.stringify(value) ?? "");
  const text = formatCsv([heads, ...rows].map((row) => row.map(toCell)));
  const path = join(folder, "trials.csv");
  // A spreadsheet may have it open, which must not cost the search its result.
  return writeAtomically(path, () => text).catch((error: unknown) =>
    emitWarning(cannotWrite(path, error).message, "StudyWarning"),
  );
}
