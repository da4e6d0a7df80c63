import { CSV_NAME } from "../../callbacks/logging/log-value.js";
import { isLocked } from "../../callbacks/logging/run-folder.js";
import { LogError } from "../../core/index.js";
import { dirname, existsSync, realpath, stat } from "../../host/node.js";
import { findLogs } from "./find-logs.js";
import { readKnownSettings, type KnownSettings } from "./known-settings.js";
import { CurveReader, type Curve } from "./read-curves.js";

export interface Run extends KnownSettings {
  /** The path of its CSV. */
  path: string;
  curves: Map<string, Curve>;
  /** Whether a model on this machine is writing it. */
  isLive?: boolean;
}

/**
 * Reads each CSV that is named, and every `progress.csv` in the folders that are. `note` is told
 * of each run that cannot be drawn.
 */
export async function readRuns(
  paths: readonly string[],
  note: (line: string) => void = () => {},
): Promise<Run[]> {
  const runs = new Map<string, Run>();
  for (const path of paths) {
    checkExists(path);
    const files = (await stat(path)).isDirectory() ? await findLogs(path, note) : [path];
    if (files.length === 0) {
      throw new LogError(
        `There is no ${CSV_NAME} in ${path} or below it. ` +
          `steady-rl train writes one, and so does a model with the option logDir.`,
      );
    }
    for (const file of files) {
      const run = await readRun(new CurveReader(file));
      if (run.curves.size === 0) note(`${file} holds no numbers yet.`);
      runs.set(await realpath(file), run);
    }
  }
  return [...runs.values()];
}

export function checkExists(path: string): void {
  if (!existsSync(path)) throw new LogError(`There is no ${path}. Give the folder of a run.`);
}

/** A run as it is now, which is `known` itself if nothing has changed since that was read. */
export async function readRun(reader: CurveReader, known?: Run): Promise<Run> {
  const folder = dirname(reader.path);
  const isLive = isLocked(folder);
  if (!(await reader.update()) && known?.isLive === isLive) return known;
  const { path, curves } = reader;
  return { path, curves, isLive, ...(await readKnownSettings(folder, curves, isLive)) };
}
