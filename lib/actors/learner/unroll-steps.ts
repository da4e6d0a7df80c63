import { writeEnvActions } from "../../../core/acting/env-actions.js";
import { Batch } from "../../../core/batch.js";
import type { Spaces } from "../../../policies/policy.js";
import { TERMINATED, TRUNCATED } from "../../../vec-env/stepping/step-buffers.js";
import type { VecStepResult } from "../../../vec-env/vec-env.js";
import { FIRST_ENV, type Unroll, type UnrollShape } from "../messages/unroll.js";
import { emptyResult } from "../../../vec-env/stepping/read-results.js";

/** Tells an unroll step by step, as a VecEnv of its actor's envs would have, for hooks and logs. */
export class UnrollSteps {
  readonly actions: Batch;
  readonly #spaces: Spaces;
  readonly #shape: UnrollShape;
  /** Stands in where no hook looks at observations or rewards. */
  readonly #outline: VecStepResult;
  #unroll: Unroll | undefined;
  #step = 0;

  constructor(spaces: Spaces, shape: UnrollShape) {
    this.actions = new Batch(spaces.actionSpace, shape.nEnvs);
    this.#spaces = spaces;
    this.#shape = shape;
    this.#outline = this.#emptyResult();
  }

  get isDone(): boolean {
    return !this.#unroll || this.#step === this.#shape.nSteps;
  }

  get firstEnv(): number {
    return this.#unroll!.header[FIRST_ENV];
  }

  begin(unroll: Unroll): void {
    this.#unroll = unroll;
    this.#step = 0;
  }

  /** Unless `inFull`, only `dones` and `infos` are true, and only until the next call. */
  next(inFull: boolean): VecStepResult {
    const { nEnvs } = this.#shape;
    const { flags, infos, envRewards } = this.#unroll!;
    const result = inFull ? this.#emptyResult() : this.#outline;
    for (let env = 0, row = this.#step * nEnvs; env < nEnvs; env++, row++) {
      result.rewards[env] = envRewards[row];
      result.terminated[env] = (flags[row] & TERMINATED) !== 0;
      result.truncated[env] = (flags[row] & TRUNCATED) !== 0;
      result.dones[env] = flags[row] !== 0;
      result.infos[env] = infos.get(row) ?? {};
    }
    if (inFull) this.#readRows(result);
    this.#step++;
    return result;
  }

  #readRows({ observations, dones }: VecStepResult): void {
    const { nSteps, nEnvs, width } = this.#shape;
    const { inputs, actions, envObservations } = this.#unroll!;
    writeEnvActions(
      actions.subarray((this.#step * actions.length) / nSteps),
      nEnvs,
      this.actions,
      0,
    );
    observations.episodeStarts = [...dones];
    inputs.forEach((input, i) => {
      const size = input.length / (nSteps + 1) / width;
      const given = envObservations[i]?.length ? envObservations[i] : undefined;
      const start = (given ? this.#step * nEnvs : (this.#step + 1) * width) * size;
      const rows = (given ?? input).subarray(start, start + nEnvs * size);
      if (i < observations.columns.length) observations.columns[i].set(rows);
      else observations.actionMasks = Uint8Array.from(rows);
    });
  }

  #emptyResult(): VecStepResult {
    return emptyResult({ ...this.#spaces, maskSize: 0 }, this.#shape.nEnvs);
  }
}
