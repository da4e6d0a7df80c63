import { join, resolve } from "node:path";
import { SteadyError } from "../../core/errors.js";
import { cannotWrite } from "../../vec-env/files/cannot-write.js";
import type { LogWriter } from "./log-value.js";
import { isLocked, lock, makeSubfolder } from "./run-folder.js";

/** Where a writer had got to. */
export type Mark = Record<string, number>;

export interface FileWriter<OwnMark extends Mark = Mark> extends LogWriter {
  /** The end of what has been flushed. */
  readonly mark: OwnMark;
  /** False if something else has changed the files since. */
  readonly isAtEnd: boolean;
}

/** One kind of log in a run's folder. */
export interface FileFormat<OwnMark extends Mark = Mark> {
  start(folder: string): FileWriter<OwnMark>;
  /** Whether the folder holds the very log that `mark` was taken from. */
  holds(folder: string, mark: OwnMark): Promise<boolean>;
  /** Drops whatever was written after `mark`, which was taken at `timestep`, and goes on. */
  resume(folder: string, mark: OwnMark, timestep: number): FileWriter<OwnMark>;
}

/** Each option that names a folder, with the format that goes there. */
const FORMATS = {
  tensorboardLog: (): Promise<{ format: FileFormat }> => import("./writers/tensorboard-writer.js"),
  logDir: (): Promise<{ format: FileFormat }> => import("./writers/text-files-writer.js"),
};

type FolderOption = keyof typeof FORMATS;

export type RunFilesState = { subfolder: string; marks: { [Option in FolderOption]?: Mark } };

interface Target {
  option: FolderOption;
  root: string;
  format: FileFormat;
}

/** The log files of one run. They go on across `learn` calls, and from any checkpoint. */
export class RunFiles {
  #state: RunFilesState | undefined;
  #opened: (Target & { writer: FileWriter })[] = [];
  #unlocks: (() => void)[] = [];

  /** Goes on in the run's subfolder if it is still there and `name` is not new, or makes one. */
  async open(
    roots: { [Option in FolderOption]?: string | null },
    run: { name: string | undefined; defaultName: string; timestep: number },
  ): Promise<{ writers: LogWriter[]; isNew: boolean }> {
    const saved = (this.#state = this.getState());
    const targets = await targetsOf(roots);
    if (targets.length === 0) return { writers: [], isNew: false };
    const savedName = saved?.subfolder.replace(/_\d+$/, "");
    const name = run.name ?? savedName ?? run.defaultName;

    try {
      const writers = saved && name === savedName && (await this.#goOn(targets, run.timestep));
      if (writers) this.#use(targets, writers);
      else this.#start(targets, name);
      return { writers: this.#opened.map(({ writer }) => writer), isNew: !writers };
    } catch (error) {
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
    return { subfolder: this.#state.subfolder, marks };
  }

  setState(state: RunFilesState | undefined): void {
    this.#state = state;
    this.#opened = [];
  }

  #start(targets: Target[], name: string): void {
    const roots = targets.map(({ root }) => root);
    this.setState({ subfolder: makeSubfolder(roots, name), marks: {} });
    const writers = targets.map((target) => target.format.start(this.#folderOf(target)));
    this.#use(targets, writers);
  }

  /** The writers that continue the saved run, unless its files are gone, changed or in use. */
  async #goOn(targets: Target[], timestep: number): Promise<FileWriter[] | undefined> {
    const current = targets.flatMap(({ option, root }) =>
      this.#opened.filter(
        (was) => was.option === option && was.root === root && was.writer.isAtEnd,
      ),
    );
    const isUntouched = current.length === targets.length;
    const { marks } = this.#state!;
    for (const target of isUntouched ? [] : targets) {
      const mark = marks[target.option];
      if (!mark || !(await target.format.holds(this.#folderOf(target), mark))) return undefined;
    }
    if (targets.some((target) => isLocked(this.#folderOf(target)))) return undefined;
    if (isUntouched) return current.map(({ writer }) => writer);
    return targets.map((target) =>
      target.format.resume(this.#folderOf(target), marks[target.option]!, timestep),
    );
  }

  #use(targets: Target[], writers: FileWriter[]): void {
    this.#opened = targets.map((target, i) => ({ ...target, writer: writers[i] }));
    this.#unlocks = targets.map((target) => lock(this.#folderOf(target)));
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
