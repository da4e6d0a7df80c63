import { clamp } from "../../../core/arrays.js";
import type { TypedArray } from "../../../core/arrays.js";
import { Batch } from "../../../core/batch.js";
import { FrameHistory } from "../../../core/transforms/frame-history.js";
import type { FrameStack } from "../../../core/transforms/frame-stack.js";
import type { Preprocessing } from "../../../core/transforms/preprocessing.js";
import { RunningSpread } from "../../../core/transforms/running-spread.js";
import type { Space } from "../../../core/spaces/index.js";
import { actionSize } from "../../../core/acting/env-actions.js";
import { countedRows } from "../../buffers/counted-rows.js";
import { castColumns, columnsFit, columnsOf } from "../dataset/cast.js";
import { checkScale } from "../dataset/scale.js";
import { checkSteps } from "../dataset/steps.js";
import type { Steps } from "../dataset/steps.js";

const ROWS_AT_ONCE = 256;

/** A dataset as one model reads it. Frames are stacked and normalised only as rows are asked for. */
export class Demonstrations {
  readonly steps: Steps;
  /** `[steps, action size]`, as a policy gives them: choices from 0, and a Box within its bounds. */
  readonly targets: Float32Array;
  /** For each row, the first row of its episode. */
  readonly episodeStarts: Int32Array;
  /** Left out if the model stacks no frames, or if the dataset's are stacked already. */
  readonly stack: FrameStack | undefined;
  readonly #preprocessing: Preprocessing;
  #frames: Batch | undefined;
  #history: FrameHistory | undefined;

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
    checkScale("observations", this.steps.observations, given.observations.space);
    checkScale("actions", this.steps.actions, given.actions.space);
    this.targets = policyActions(this.steps.actions);
    this.#preprocessing = preprocessing;
    this.stack = stacks ? stack : undefined;
    const starts = (this.episodeStarts = new Int32Array(size));
    given.bounds.forEach((first, episode) => starts.fill(first, first, given.bounds[episode + 1]));
  }

  /** What the network sees at these rows. The next call may overwrite it. */
  observe(rows: Int32Array): Batch {
    return this.#preprocessing.apply(this.#gather(rows));
  }

  /**
   * Adds these rows to the normaliser's statistics, as stepping an env through them would. Rows that
   * it has counted already are skipped. Returns a function that undoes it.
   */
  updateNormalizer(rows: Int32Array): () => void {
    const normalizer = this.#preprocessing.normalizer!;
    const { normObs, gamma } = normalizer.options;
    const { rewards } = this.steps;
    const before = normalizer.getStatistics();
    const counted = countedRows(normalizer, rewards);
    const fresh = rows.filter((row) => !counted[row]);
    for (const rms of fresh.length > 0 && !normalizer.holdsObservations ? normalizer.leafRms : []) {
      if (rms instanceof RunningSpread) rms.unsettle();
    }
    for (let i = 0; normObs && i < fresh.length; i += ROWS_AT_ONCE) {
      const stacked = this.#gather(fresh.subarray(i, i + ROWS_AT_ONCE));
      normalizer.countObservations(this.#preprocessing.normalizerInput(stacked).columns);
    }
    // Rewards that are all zero were left out, and say nothing of the env's scale.
    if (rewards.some((reward) => reward !== 0)) {
      // The normaliser's return is the discounted sum of the episode's rewards so far.
      let sum = 0;
      const returns = rewards.map((reward, row) => {
        return (sum = this.episodeStarts[row] === row ? reward : reward + gamma * sum);
      });
      normalizer.retRms.update(Float64Array.from(fresh, (row) => returns[row]));
    }
    for (const row of fresh) counted[row] = 1;
    return () => {
      normalizer.setStatistics(before);
      for (const row of fresh) counted[row] = 0;
    };
  }

  /** Stacked, but not normalised. */
  #gather(rows: Int32Array): Batch {
    const { observations } = this.steps;
    if (this.#frames?.size !== rows.length) {
      this.#frames = new Batch(observations.space, rows.length);
      this.#history = this.stack && new FrameHistory(this.stack, rows.length);
    }
    const [frames, history, starts] = [this.#frames, this.#history, this.episodeStarts];
    const oldest = (this.stack?.nStack ?? 1) - 1;
    for (let age = oldest; age >= 0; age--) {
      const from = age === 0 ? rows : rows.map((row) => Math.max(row - age, starts[row]));
      frames.columns.forEach((to, leaf) => gatherRows(observations.columns[leaf], from, to));
      history?.push(
        frames,
        Array.from(from, (row) => age === oldest || row === starts[row]),
      );
    }
    const raw = history?.stacks ?? frames;
    raw.origin ??= { frames, raw, depths: history?.depths };
    return raw;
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
