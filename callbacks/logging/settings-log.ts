import { isRecord } from "../../core/serializable.js";
import { Buffer, existsSync, join, readFileSync } from "../../host/node.js";
import { LogFile, rewind, startsWith, type FileMark } from "./log-file.js";
import { SETTINGS_NAME } from "./log-value.js";
import type { RunSettings } from "./run-settings.js";

/** A line of `settings.jsonl`: the settings that differ, from `timestep` on, from those before. */
export interface SettingsChange {
  timestep: number;
  settings: RunSettings;
}

/** The record of what a run was trained with, and of every change along the way. */
export class SettingsLog {
  readonly file: LogFile;
  readonly #current: RunSettings;

  private constructor(folder: string, mark?: FileMark) {
    this.file = new LogFile(join(folder, SETTINGS_NAME), mark);
    this.#current = mark ? settingsOfMark(folder, mark) : {};
  }

  /** Goes on from `mark` if the folder's record has it, and otherwise starts one. */
  static async open(folder: string, mark: FileMark | undefined): Promise<SettingsLog> {
    const path = join(folder, SETTINGS_NAME);
    const kept = mark && (await startsWith(path, mark)) ? mark : undefined;
    rewind(path, kept ?? { bytes: 0 });
    return new SettingsLog(folder, kept);
  }

  get isEmpty(): boolean {
    return this.file.mark.bytes === 0;
  }

  note(timestep: number, settings: RunSettings): void {
    const changed = changesOf(this.#current, settings);
    if (changed.length === 0) return;
    const change: SettingsChange = { timestep, settings: Object.fromEntries(changed) };
    Object.assign(this.#current, change.settings);
    this.file.append(Buffer.from(`${JSON.stringify(change)}\n`));
    this.file.flushUnlessStuck();
  }
}

/** Whether the run in `folder` is known to have gone on from `timestep` with other settings. */
export function wentOnOtherwise(folder: string, timestep: number, settings: RunSettings): boolean {
  const theirs = combine(readSettingsLog(folder).filter((change) => change.timestep <= timestep));
  return (
    Object.keys(theirs).length > 0 &&
    changesOf(theirs, settings).some(([name]) => name !== "timesteps")
  );
}

export function settingsOfMark(folder: string, mark: FileMark | undefined): RunSettings {
  return combine(readSettingsLog(folder, mark?.bytes ?? 0));
}

/** None where there is no record. A line that a crash cut short is left out. */
export function readSettingsLog(folder: string, bytes?: number): SettingsChange[] {
  const path = join(folder, SETTINGS_NAME);
  const lines = existsSync(path) ? readFileSync(path).toString("utf8", 0, bytes).split("\n") : [];
  return lines.flatMap((line) => {
    try {
      const change = JSON.parse(line) as SettingsChange;
      return isRecord(change.settings) ? [change] : [];
    } catch {
      return [];
    }
  });
}

function combine(changes: readonly SettingsChange[]): RunSettings {
  return Object.fromEntries(changes.flatMap(({ settings }) => Object.entries(settings)));
}

function changesOf(before: RunSettings, now: RunSettings): [string, RunSettings[string]][] {
  return Object.entries(now).filter(([name, value]) => value !== (before[name] ?? null));
}
