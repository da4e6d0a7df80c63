import { existsSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { CheckpointError, LogError, messageOf } from "../../core/errors.js";
import { writeAtomically } from "../../vec-env/files/atomic-write.js";
import { cannotWrite } from "../../vec-env/files/cannot-write.js";
import { appendWhole, keepCopy } from "../logging/log-file.js";
import type { Model } from "../model.js";
import type { EvaluationResult } from "./evaluate-policy.js";

/** One of an `EvalCallback`'s results. */
export interface Evaluation extends EvaluationResult {
  /** The model's `numTimesteps` when it was evaluated. */
  timesteps: number;
  /** Its `numTimesteps` when the result reached the logs: later, for a background evaluation. */
  loggedAt: number;
}

/** The evaluations of a run, kept in `evaluations.jsonl` if there is a folder for it. */
export class EvaluationHistory {
  evaluations: Evaluation[] = [];
  readonly #path: string | undefined;
  #bestIndex = -1;
  #isRead = false;

  constructor(folder: string | undefined) {
    this.#path = folder && join(folder, "evaluations.jsonl");
  }

  get best(): Evaluation | undefined {
    return this.evaluations[this.#bestIndex];
  }

  get sinceBest(): number {
    return this.evaluations.length - 1 - this.#bestIndex;
  }

  /** Goes on from `timesteps`: later evaluations are dropped, and at 0 that is all of them. */
  async resume(timesteps: number): Promise<void> {
    const onDisk = this.#path && !this.#isRead && timesteps > 0;
    const known = onDisk ? await readRecords(this.#path) : this.evaluations;
    const kept = known.filter((evaluation) => evaluation.timesteps <= timesteps);
    if (this.#isRead && kept.length === known.length) return;
    this.evaluations = [];
    this.#bestIndex = -1;
    for (const evaluation of kept) this.#push(evaluation);
    this.#isRead = true;
    await this.rewrite({ losesRows: timesteps === 0 || kept.length < known.length });
  }

  add(evaluation: Evaluation): void {
    this.#push(evaluation);
    if (this.#path) appendWhole(this.#path, toLine(evaluation));
  }

  async rewrite({ losesRows }: { losesRows: boolean }): Promise<void> {
    if (!this.#path) return;
    try {
      if (losesRows && existsSync(this.#path)) keepCopy(this.#path);
      await writeAtomically(this.#path, () => this.evaluations.map(toLine).join(""));
    } catch (error) {
      throw cannotWrite(this.#path, error);
    }
  }

  #push(evaluation: Evaluation): void {
    if (evaluation.meanReward > (this.best?.meanReward ?? -Infinity)) {
      this.#bestIndex = this.evaluations.length;
    }
    this.evaluations.push(evaluation);
  }
}

/** The timestep of an evaluation that a signal cut short, kept in a file if there is a folder for it. */
export class OwedEvaluation {
  readonly #path: string | undefined;
  #timesteps: number | undefined;

  constructor(folder: string | undefined) {
    this.#path = folder && join(folder, "owed_evaluation.txt");
  }

  async isAt(timesteps: number): Promise<boolean> {
    if (!this.#path || !existsSync(this.#path)) return this.#timesteps === timesteps;
    return (await readFile(this.#path, "utf8")) === String(timesteps);
  }

  async set(timesteps: number | undefined): Promise<void> {
    this.#timesteps = timesteps;
    if (!this.#path) return;
    if (timesteps === undefined) await rm(this.#path, { force: true });
    else await writeAtomically(this.#path, () => String(timesteps));
  }
}

/** `best_model.zip`, with its score in `best_model.json` so that a resumed run knows what to beat. */
export class BestModel {
  readonly #modelPath: string;
  readonly #scorePath: string;
  #meanReward: number | undefined;
  /** Until then the files may be another run's: a model that trains on looks like one that resumes. */
  #hasWritten = false;

  constructor(folder: string) {
    this.#modelPath = join(folder, "best_model.zip");
    this.#scorePath = join(folder, "best_model.json");
  }

  async resume(timesteps: number): Promise<void> {
    if (timesteps > 0 && existsSync(this.#modelPath)) {
      this.#meanReward ??= (await readRecords(this.#scorePath)).at(0)?.meanReward;
    } else {
      this.#meanReward = undefined;
      this.#hasWritten = false;
    }
  }

  async offer(evaluation: Evaluation, serialize: () => Promise<Uint8Array>): Promise<void> {
    if (evaluation.meanReward <= (this.#meanReward ?? -Infinity)) return;
    const bytes = await serialize();
    try {
      if (!this.#hasWritten)
        [this.#modelPath, this.#scorePath].filter(existsSync).forEach(keepCopy);
      // The score goes first: a crash in between then cannot let a worse model in.
      await writeAtomically(this.#scorePath, () => toLine(evaluation));
      await writeAtomically(this.#modelPath, () => bytes);
    } catch (error) {
      throw new CheckpointError(
        `Cannot save the best model to ${this.#modelPath}: ${messageOf(error)}. ` +
          `Check that the folder can be written to and that the disk has room.`,
        { cause: error },
      );
    }
    this.#meanReward = evaluation.meanReward;
    this.#hasWritten = true;
  }
}

function toLine(evaluation: Evaluation): string {
  return `${JSON.stringify(evaluation)}\n`;
}

async function readRecords(path: string): Promise<Evaluation[]> {
  if (!existsSync(path)) return [];
  // What follows the last line break is empty, or a line that a crash cut short.
  const lines = (await readFile(path, "utf8")).split("\n").slice(0, -1);
  try {
    return lines.map((line) => {
      const record = JSON.parse(line) as Evaluation;
      if ([record.timesteps, record.meanReward].every(Number.isFinite)) return record;
      throw new Error("a line lacks timesteps or meanReward");
    });
  } catch (error) {
    throw new LogError(
      `Cannot go on from the evaluations in ${path}: ${messageOf(error)}. ` +
        `Repair the file, or move it away to start afresh.`,
      { cause: error },
    );
  }
}

/** All that an `EvalCallback` keeps on disk. */
export class EvaluationRecord {
  readonly history: EvaluationHistory;
  readonly owed: OwedEvaluation;
  readonly bestModel: BestModel | undefined;

  constructor(logPath: string | undefined, bestModelSavePath: string | undefined) {
    this.history = new EvaluationHistory(logPath);
    this.owed = new OwedEvaluation(logPath);
    this.bestModel = bestModelSavePath ? new BestModel(bestModelSavePath) : undefined;
  }

  async open(model: Model): Promise<void> {
    await this.bestModel?.resume(model.numTimesteps);
    await this.history.resume(model.numTimesteps);
  }

  async close(): Promise<void> {}
}
