import { messageOf } from "../../core/errors.js";
import { writeAtomically } from "../../host/files/atomic-write.js";
import { whenFree } from "../../host/files/busy-file.js";
import { cannotWrite } from "../../host/files/cannot-write.js";
import { existsSync, join, mkdirSync, readFile, readdirSync, rm } from "../../host/node.js";
import { crc32, emitWarning } from "../../host/platform.js";
import { numbered } from "../checkpoints/list-checkpoints.js";
import { lineageOf } from "../lineage.js";
import { tryLock } from "../logging/folder-lock.js";
import type { Model } from "../model.js";
import { BestModel } from "./best-model.js";
import { EvaluationHistory } from "./evaluation-history.js";

/** All that an `EvalCallback` keeps on disk. */
export class EvaluationRecord {
  readonly history = new EvaluationHistory();
  readonly owed = new OwedEvaluation();
  readonly bestModel: BestModel | undefined;
  readonly #logPath: string | undefined;
  readonly #bestPath: string | undefined;
  #run = "";
  #unlocks: (() => void)[] = [];

  constructor(logPath: string | undefined, bestModelSavePath: string | undefined) {
    this.#logPath = logPath;
    this.#bestPath = bestModelSavePath;
    this.bestModel = bestModelSavePath ? new BestModel() : undefined;
  }

  /** Starts a `learn` call, and keeps other runs from these files until `close`. */
  async open(model: Model): Promise<void> {
    const [bestPath, logPath, { numTimesteps }] = [this.#bestPath, this.#logPath, model];
    if (!bestPath && !logPath) return this.history.resume(numTimesteps);
    const run = (this.#run = lineageOf(model).identify());
    if (bestPath) {
      const number = await this.#claim(bestPath, "best_model", BestModel.runOf);
      await this.bestModel!.resume(
        numTimesteps,
        join(bestPath, numbered("best_model", number)),
        run,
      );
    }
    if (!logPath) return this.history.resume(numTimesteps);
    const number = await this.#claim(logPath, "evaluations", EvaluationHistory.runOf);
    const stem = join(logPath, numbered("evaluations", number));
    this.owed.path = join(logPath, `${numbered("owed_evaluation", number)}.txt`);
    await this.history.resume(numTimesteps, { stem, run });
  }

  /** After `open`: a path in `logPath`, if there is one, that no other run uses. */
  ownPath(name: string): string | undefined {
    return this.#logPath && join(this.#logPath, `${name}-${crc32(this.#run).toString(16)}`);
  }

  async close(): Promise<void> {
    this.history.flush();
    await this.bestModel?.flush().catch(warn);
    for (const unlock of this.#unlocks.splice(0)) unlock();
  }

  /**
   * Each run in a folder has its own numbered files of this `kind`. Locks those that `runOf` says
   * are this run's, or else the first that are free, and gives their number.
   */
  async #claim(folder: string, kind: string, runOf: typeof BestModel.runOf): Promise<number> {
    const take = (number: number): boolean => {
      const unlock = tryLock(folder, `.${numbered(kind, number)}.writing`, this);
      return unlock !== undefined && this.#unlocks.push(unlock) > 0;
    };
    try {
      mkdirSync(folder, { recursive: true });
      const numbers = readdirSync(folder)
        .filter((name) => name.startsWith(kind))
        .map((name) => Number(/\.run(\d+)\./.exec(name)?.[1] ?? 1));
      for (const number of new Set(numbers.sort((a, b) => a - b))) {
        const isOwn = (await runOf(join(folder, numbered(kind, number)))) === this.#run;
        if (isOwn && take(number)) return number;
      }
      let number = 1;
      while (!take(number)) number++;
      if (number > 1) {
        warn(
          `Another run is writing to ${folder}, so this one's files there are named ` +
            `${numbered(kind, number)}. For plain names, give each run its own folder.`,
        );
      }
      return number;
    } catch (error) {
      throw cannotWrite(folder, error);
    }
  }
}

/** The timestep of an evaluation that a signal cut short, kept in a file if there is one for it. */
class OwedEvaluation {
  path: string | undefined;
  #timesteps: number | undefined;

  async isAt(timesteps: number): Promise<boolean> {
    const { path } = this;
    if (!path || !existsSync(path)) return this.#timesteps === timesteps;
    return (await whenFree(() => readFile(path, "utf8"))) === String(timesteps);
  }

  async set(timesteps: number | undefined): Promise<void> {
    const { path } = this;
    this.#timesteps = timesteps;
    if (!path) return;
    if (timesteps === undefined) await whenFree(() => rm(path, { force: true })).catch(warn);
    else await writeAtomically(path, () => String(timesteps)).catch(warn);
  }
}

function warn(problem: unknown): void {
  emitWarning(messageOf(problem), "EvalCallback");
}
