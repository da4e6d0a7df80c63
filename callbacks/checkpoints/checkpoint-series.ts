import { existsSync, join, mkdir, rm, stat } from "../../host/node.js";
import { emitWarning } from "../../host/platform.js";
import { lineageOf } from "../lineage.js";
import { tryLock } from "../logging/folder-lock.js";
import type { Model } from "../model.js";
import { findCheckpoints, numbered } from "./list-checkpoints.js";
import { savedBy } from "./saved-by.js";

/** One model's checkpoints in a folder that other runs may use too. It touches only its own. */
export class CheckpointSeries {
  readonly model: Model;
  readonly #folder: string;
  readonly #prefix: string;
  /** By path, so that each file is read once. */
  readonly #known = new Map<string, { version: string; isOwn: boolean }>();
  #run = 1;
  #unlock: (() => void) | undefined;

  constructor(model: Model, folder: string, prefix: string) {
    this.model = model;
    this.#folder = folder;
    this.#prefix = prefix;
    lineageOf(model).identify();
  }

  /**
   * Chooses the names to write under, and keeps other runs from them until `close`. They are those
   * that the run had, or the folder's latest, unless those are in use or ahead of the model.
   */
  async open(): Promise<void> {
    this.close();
    await mkdir(this.#folder, { recursive: true });
    const saved = await findCheckpoints(this.#folder, this.#prefix);
    const furthest = saved.filter(({ run }, i) => run !== saved[i - 1]?.run);
    const behind = furthest.filter(({ timesteps }) => timesteps <= this.model.numTimesteps);
    for (const { path, run } of behind) if ((await this.#isOwn(path)) && this.#take(run)) return;

    const latest = furthest[0]?.run ?? 1;
    let run = behind[0] === furthest[0] ? latest : latest + 1;
    while (!this.#take(run)) run++;
    if (run === 1) return;
    emitWarning(
      `${this.#folder} has the checkpoints of another run, so this one's are named ` +
        `${numbered(this.#prefix, run)}_<timesteps>_steps.zip. For plain names, give each run its ` +
        `own savePath or namePrefix.`,
      "CheckpointCallback",
    );
  }

  close(): void {
    this.#unlock?.();
    this.#unlock = undefined;
  }

  async save(replayBuffer: boolean | undefined): Promise<void> {
    // Locks know only this machine's processes, and folders can be shared.
    if (existsSync(this.#nextPath()) && !(await this.#isOwn(this.#nextPath()))) {
      this.close();
      do this.#run++;
      while (existsSync(this.#nextPath()) || !this.#take(this.#run));
    }
    const path = await this.model.save(this.#nextPath(), { replayBuffer });
    this.#known.set(path, { version: await versionOf(path), isOwn: true });
  }

  /** Deletes all but the newest `count`. One that is busy stays until the next time. */
  async keepLast(count: number): Promise<void> {
    let kept = 0;
    const saved = await findCheckpoints(this.#folder, this.#prefix).catch(() => []);
    for (const { path, run } of saved) {
      if (run !== this.#run || !(await this.#isOwn(path)) || ++kept <= count) continue;
      await rm(path).then(
        () => this.#known.delete(path),
        () => {},
      );
    }
  }

  #nextPath(): string {
    const stem = numbered(this.#prefix, this.#run);
    return join(this.#folder, `${stem}_${this.model.numTimesteps}_steps.zip`);
  }

  #take(run: number): boolean {
    this.#unlock = tryLock(this.#folder, `.${numbered(this.#prefix, run)}.writing`, this.model);
    if (this.#unlock) this.#run = run;
    return this.#unlock !== undefined;
  }

  async #isOwn(path: string): Promise<boolean> {
    const version = await versionOf(path);
    if (this.#known.get(path)?.version !== version) {
      const last = await savedBy(path);
      this.#known.set(path, { version, isOwn: !!last && lineageOf(this.model).includes(last) });
    }
    return this.#known.get(path)!.isOwn;
  }
}

function versionOf(path: string): Promise<string> {
  return stat(path).then(
    ({ ino, size, mtimeMs }) => `${ino} ${size} ${mtimeMs}`,
    () => "",
  );
}
