import { clamp } from "../../../core/arrays.js";
import type { TypedArray } from "../../../core/arrays.js";
import { Batch } from "../../../core/batch.js";
import { FrameHistory } from "../../../core/transforms/frame-history.js";
import type { Preprocessing } from "../../../core/transforms/preprocessing.js";
import type { Space } from "../../../core/spaces/index.js";
import { actionSize } from "../../../core/acting/env-actions.js";
import { castColumns, columnsFit, columnsOf } from "../dataset/cast.js";
import { checkScale } from "../dataset/scale.js";
import { checkActionsAllowed, checkSteps } from "../dataset/steps.js";
import type { Steps } from "../dataset/steps.js";

/** A dataset as one model reads it. Frames are stacked and normalised only as rows are asked for. */
export class Lessons {
  readonly steps: Steps;
  /** `[steps, action size]`, as a policy gives them: choices from 0, and a Box within its bounds. */
  readonly targets: Float32Array;
  readonly #preprocessing: Preprocessing;
  /** The first row of each row's episode, if frames have to be stacked. */
  readonly #firsts: Int32Array | undefined;
  #scratch: { frames: Batch; history: FrameHistory | undefined; rows: Int32Array } | undefined;

  constructor(given: Steps, preprocessing: Preprocessing, actionSpace: Space) {
    const { stack, rawSpace, inputSpace } = preprocessing;
    const { size } = given.observations;
    const columns = columnsOf(given.observations);
    // Stable-Baselines 2 records what its VecFrameStack gives.
    const stacks = stack && !columnsFit(columns, inputSpace);
    this.steps = {
      ...given,
      observations: castColumns("observations", columns, size, stacks ? rawSpace : inputSpace),
      actions: castColumns("actions", columnsOf(given.actions), size, actionSpace),
    };
    checkSteps(this.steps);
    checkActionsAllowed(this.steps);
    checkScale("observations", this.steps.observations, given.observations.space);
    checkScale("actions", this.steps.actions, given.actions.space);
    this.targets = policyActions(this.steps.actions);
    this.#preprocessing = preprocessing;
    if (!stacks) return;
    const firsts = (this.#firsts = new Int32Array(size));
    given.bounds.forEach((first, episode) => firsts.fill(first, first, given.bounds[episode + 1]));
  }

  /** What the network sees at these rows. The next call may overwrite it. */
  observe(rows: Int32Array): Batch {
    return this.#preprocessing.apply(this.#gather(rows));
  }

  /** Adds the observations at these rows to the normaliser's statistics. */
  measure(rows: Int32Array): void {
    const preprocessing = this.#preprocessing;
    const { columns } = preprocessing.normalizerInput(this.#gather(rows));
    preprocessing.normalizer!.countObservations(columns);
  }

  /** Stacked, but not normalised. */
  #gather(rows: Int32Array): Batch {
    const { observations } = this.steps;
    const firsts = this.#firsts;
    if (this.#scratch?.rows.length !== rows.length) {
      this.#scratch = {
        frames: new Batch(observations.space, rows.length),
        history: firsts && new FrameHistory(this.#preprocessing.stack!, rows.length),
        rows: new Int32Array(rows.length),
      };
    }
    const { frames, history, rows: earlier } = this.#scratch;
    const gather = (from: Int32Array): void =>
      frames.columns.forEach((column, leaf) =>
        gatherRows(observations.columns[leaf], from, column),
      );
    if (!history || !firsts) {
      gather(rows);
      frames.origin ??= { frames, raw: frames, depths: undefined };
      return frames;
    }

    const oldest = this.#preprocessing.stack!.nStack - 1;
    const restarts = new Array<boolean>(rows.length);
    for (let age = oldest; age >= 0; age--) {
      for (let i = 0; i < rows.length; i++) {
        earlier[i] = Math.max(rows[i] - age, firsts[rows[i]]);
        restarts[i] = age === oldest || earlier[i] === firsts[rows[i]];
      }
      gather(earlier);
      history.push(frames, restarts);
    }
    const { stacks, depths } = history;
    stacks.origin ??= { frames, raw: stacks, depths };
    return stacks;
  }
}

/** Fills `out` with the `rows` of `source`. */
export function gatherRows(source: TypedArray, rows: Int32Array, out: TypedArray): void {
  const width = out.length / rows.length;
  for (let i = 0, to = 0; i < rows.length; i++, to += width) {
    const from = rows[i] * width;
    if (width > 32) out.set(source.subarray(from, from + width), to);
    else for (let j = 0; j < width; j++) out[to + j] = source[from + j];
  }
}

/** The inverse of `writeEnvActions`. */
function policyActions({ space: whole, size, columns }: Batch): Float32Array {
  const width = actionSize(whole);
  const out = new Float32Array(size * width);
  let offset = 0;
  whole.leaves.forEach(({ space }, leaf) => {
    for (let row = 0, from = 0; row < size; row++) {
      for (let i = 0; i < space.size; i++) {
        const value = columns[leaf][from++];
        out[row * width + offset + i] =
          space.type === "Box"
            ? clamp(value, space.low[i], space.high[i])
            : value - (space.type === "Discrete" ? space.start : 0);
      }
    }
    offset += space.size;
  });
  return out;
}
