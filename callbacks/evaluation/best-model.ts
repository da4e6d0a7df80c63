import { CheckpointError, messageOf } from "../../core/errors.js";
import { KeptElsewhere, writeAtomically } from "../../host/files/atomic-write.js";
import { isBusy, whenFree } from "../../host/files/busy-file.js";
import { existsSync } from "../../host/node.js";
import { emitWarning } from "../../host/platform.js";
import { keepCopy } from "../logging/log-file.js";
import { readRecords, toLine, type Evaluation } from "./evaluation-history.js";

/** Files of the first releases do not name their run. */
type Score = Evaluation & { run?: string };

/** `best_model.zip`, with its score in `best_model.json` so that a resumed run knows what to beat. */
export class BestModel {
  #stem = "";
  #run = "";
  #best: Score | undefined;
  /** Until then the files may be those of another run, or of another branch of this one. */
  #hasWritten = false;
  /** A best model whose file was busy. */
  #waiting: Uint8Array | undefined;

  static async runOf(this: void, stem: string): Promise<string | undefined> {
    return (await readRecords<Score>(`${stem}.json`).catch(() => []))[0]?.run;
  }

  /** The files are `<stem>.zip` and `<stem>.json`. */
  async resume(timesteps: number, stem: string, run: string): Promise<void> {
    const goesOn = timesteps > 0 && existsSync(`${stem}.zip`);
    const [score] = goesOn ? await readRecords<Score>(`${stem}.json`) : [];
    const isUnchanged = score && this.#best && toLine(score) === toLine(this.#best);
    if (isUnchanged && stem === this.#stem && run === this.#run) return;
    this.#stem = stem;
    this.#run = run;
    this.#best = (score?.run ?? run) === run ? score : undefined;
    this.#hasWritten = false;
    this.#waiting = undefined;
  }

  async offer(evaluation: Evaluation, serialize: () => Promise<Uint8Array>): Promise<void> {
    if (evaluation.meanReward <= (this.#best?.meanReward ?? -Infinity)) return;
    this.#waiting = await serialize();
    this.#best = { ...evaluation, run: this.#run };
    await this.flush();
  }

  /** Writes the best model, if that is still to do. */
  async flush(): Promise<void> {
    const [bytes, score] = [this.#waiting, this.#best];
    if (!bytes || !score) return;
    const [modelPath, scorePath] = [`${this.#stem}.zip`, `${this.#stem}.json`];
    try {
      const others = this.#hasWritten ? [] : [modelPath, scorePath].filter(existsSync);
      for (const path of others) await whenFree(() => keepCopy(path));
      this.#hasWritten = true;
      // The score goes first: a crash in between then cannot let a worse model in.
      await writeAtomically(scorePath, () => toLine(score)).finally(() =>
        writeAtomically(modelPath, () => bytes),
      );
      this.#waiting = undefined;
    } catch (cause) {
      const problem = `Cannot save the best model to ${modelPath}: ${messageOf(cause)}.`;
      if (cause instanceof KeptElsewhere || isBusy(cause)) {
        return emitWarning(problem, "EvalCallback");
      }
      throw new CheckpointError(
        `${problem} Check that the folder can be written to and that the disk has room.`,
        { cause },
      );
    }
  }
}
