import { SteadyError } from "../../core/errors.js";
import { whenFree } from "../../host/files/busy-file.js";
import { cannotWrite } from "../../host/files/cannot-write.js";
import { join, resolve } from "../../host/node.js";
import { isLocked, lock, wasAbandoned } from "./folder-lock.js";
import type { FileMark } from "./log-file.js";
import type { LogWriter } from "./log-value.js";
import { makeSubfolder } from "./run-folder.js";
import type { RunSettings } from "./run-settings.js";
import { SettingsLog, settingsOfMark, wentOnOtherwise } from "./settings-log.js";

/** Where a writer had got to. */
export type Mark = Record<string, number>;

export interface FileWriter<OwnMark extends Mark = Mark> extends LogWriter {
  /** The end of what it has been given. */
  readonly mark: OwnMark;
  /** False if something else has changed the files since. */
  readonly isAtEnd: boolean;
}

/** One kind of log in a run's folder. */
export interface FileFormat<OwnMark extends Mark = Mark> {
  start(folder: string): FileWriter<OwnMark>;
  /** Whether the folder holds the very log that `mark` was taken from. */
  holds(folder: string, mark: OwnMark): Promise<boolean>;
  /** Whether anything was written after `mark`. */
  goesPast(folder: string, mark: OwnMark): boolean;
  /** Drops whatever was written after `mark`, which was taken at `timestep`, and goes on. */
  resume(folder: string, mark: OwnMark, timestep: number): FileWriter<OwnMark>;
}

/** Each option that names a folder, with the format that goes there. */
const FORMATS = {
  tensorboardLog: (): Promise<{ format: FileFormat }> => import("./writers/tensorboard-writer.js"),
  logDir: (): Promise<{ format: FileFormat }> => import("./writers/text-files-writer.js"),
};

type FolderOption = keyof typeof FORMATS;

export type RunFilesState = {
  subfolder: string;
  marks: { [Option in FolderOption]?: Mark } & { settings?: FileMark };
};

interface Target {
  option: FolderOption;
  root: string;
  format: FileFormat;
}

interface Run {
  name: string | undefined;
  defaultName: string;
  timestep: number;
  settings: RunSettings;
}

/** The log files of one run. They go on across `learn` calls, and from any checkpoint. */
export class RunFiles {
  /** In the last of the run's folders, which is that of its CSV if it has one. */
  settings: SettingsLog | undefined;
  #state: RunFilesState | undefined;
  #opened: (Target & { writer: FileWriter })[] = [];
  #unlocks: (() => void)[] = [];

  /** Goes on in the run's subfolder if it is still there and `name` is not new, or makes one. */
  async open(
    roots: { [Option in FolderOption]?: string | null },
    run: Run,
  ): Promise<{ writers: LogWriter[]; isNew: boolean }> {
    const saved = (this.#state = this.getState());
    const targets = await targetsOf(roots);
    if (targets.length === 0) return { writers: [], isNew: false };
    const savedName = saved?.subfolder.replace(/_\d+$/, "");
    const name = run.name ?? savedName ?? run.defaultName;

    try {
      // Files that cannot be gone on with, as when they stay busy, are left for a new subfolder.
      const writers =
        saved &&
        name === savedName &&
        (await whenFree(() => this.#goOn(targets, run)).catch(() => undefined));
      if (writers) this.#use(targets, writers);
      else await whenFree(() => this.#start(targets, name));
      return { writers: this.#opened.map(({ writer }) => writer), isNew: !writers };
    } catch (error) {
      this.close();
      if (error instanceof SteadyError) throw error;
      throw cannotWrite(
        `the logs in ${[...new Set(targets.map(({ root }) => root))].join(" or ")}`,
        error,
      );
    }
  }

  close(): void {
    for (const unlock of this.#unlocks.splice(0)) unlock();
  }

  getState(): RunFilesState | undefined {
    if (!this.#state || this.#opened.length === 0) return this.#state;
    const marks = Object.fromEntries(
      this.#opened.map(({ option, writer }) => [option, writer.mark]),
    );
    const settings = this.settings && { settings: this.settings.file.mark };
    return { subfolder: this.#state.subfolder, marks: { ...marks, ...settings } };
  }

  setState(state: RunFilesState | undefined): void {
    this.#state = state;
    this.#opened = [];
    this.settings = undefined;
  }

  async #start(targets: Target[], name: string): Promise<void> {
    const roots = targets.map(({ root }) => root);
    this.setState({ subfolder: makeSubfolder(roots, name), marks: {} });
    this.#lock(targets);
    const writers = targets.map((target) => target.format.start(this.#folderOf(target)));
    this.#use(targets, writers);
    this.settings = await SettingsLog.open(this.#folderOf(targets.at(-1)!), undefined);
  }

  /** The writers that continue the saved run, unless its files are gone, changed or another's. */
  async #goOn(targets: Target[], run: Run): Promise<FileWriter[] | undefined> {
    const current = targets.flatMap(({ option, root }) =>
      this.#opened.filter(
        (was) => was.option === option && was.root === root && was.writer.isAtEnd,
      ),
    );
    const isUntouched = current.length === targets.length;
    const { marks } = this.#state!;
    // This is another try if the folders are locked already.
    const isRetry = this.#unlocks.length > 0;
    for (const target of isUntouched ? [] : targets) {
      const mark = marks[target.option];
      if (!mark || !(await target.format.holds(this.#folderOf(target), mark))) return undefined;
    }
    const isInUse = (target: Target): boolean => isLocked(this.#folderOf(target));
    if (!isRetry && (targets.some(isInUse) || this.#isOtherBranch(targets, run))) return undefined;
    this.#lock(targets);
    if (isUntouched && targets.length === this.#opened.length)
      return current.map(({ writer }) => writer);
    this.settings = await SettingsLog.open(this.#folderOf(targets.at(-1)!), marks.settings);
    return targets.map((target) =>
      target.format.resume(this.#folderOf(target), marks[target.option]!, run.timestep),
    );
  }

  /** Later rows are dropped only if this run will write them again, or left them in a crash. */
  #isOtherBranch(targets: Target[], { timestep, settings }: Run): boolean {
    const last = targets.at(-1)!;
    const folder = this.#folderOf(last);
    const { marks } = this.#state!;
    if (!last.format.goesPast(folder, marks[last.option]!)) return false;
    if (!wentOnOtherwise(folder, timestep, settings)) return false;
    return (
      !wasAbandoned(folder) ||
      wentOnOtherwise(folder, timestep, settingsOfMark(folder, marks.settings))
    );
  }

  #lock(targets: Target[]): void {
    this.close();
    for (const folder of new Set(targets.map((target) => this.#folderOf(target)))) {
      this.#unlocks.push(lock(folder));
    }
  }

  #use(targets: Target[], writers: FileWriter[]): void {
    this.#opened = targets.map((target, i) => ({ ...target, writer: writers[i] }));
  }

  #folderOf({ root }: Target): string {
    return join(root, this.#state!.subfolder);
  }
}

async function targetsOf(roots: { [Option in FolderOption]?: string | null }): Promise<Target[]> {
  const targets: Target[] = [];
  for (const option of Object.keys(FORMATS) as FolderOption[]) {
    const root = roots[option];
    if (root) targets.push({ option, root: resolve(root), ...(await FORMATS[option]()) });
  }
  return targets;
}
