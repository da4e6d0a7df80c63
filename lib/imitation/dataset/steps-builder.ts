import { Batch, DatasetError, MultiBinary, type Space, byteSize } from "../../../core/index.js";
import type { Spaces } from "../../../policies/policy.js";
import { maskLength } from "../../../core/acting/action-masks.js";
import { inGib } from "../../buffers/machine-memory.js";
import { MAX_ARRAY_BYTES, NO_ENDING, type Steps } from "./steps.js";

/** The arrays that a step is copied from. Weights default to 1. */
export type StepSource = Pick<Steps, "observations" | "actions"> & {
  readonly rewards: ArrayLike<number>;
  readonly weights?: ArrayLike<number>;
  readonly actionMasks?: Uint8Array;
  readonly infos?: Readonly<Record<string, ArrayLike<number>>>;
};

/** Collects episodes, one after another. All or none must have masks. */
export class StepsBuilder {
  readonly #observations: GrowingBatch;
  readonly #actions: GrowingBatch;
  readonly #lastObservations: GrowingBatch;
  readonly #rewards: number[] = [];
  readonly #weights: number[] = [];
  readonly #bounds = [0];
  readonly #terminated: number[] = [];
  /** A key that only some steps have leaves holes, which end as NaN. */
  readonly #infos = new Map<string, number[]>();
  #masks: GrowingBatch | undefined;

  constructor(spaces: Spaces) {
    this.#observations = new GrowingBatch(spaces.observationSpace);
    this.#actions = new GrowingBatch(spaces.actionSpace);
    this.#lastObservations = new GrowingBatch(spaces.observationSpace);
  }

  get episodes(): number {
    return this.#bounds.length - 1;
  }

  addStep(source: StepSource, row: number): void {
    const { observations, actions, rewards, weights, actionMasks, infos } = source;
    const step = this.#rewards.length;
    if (step === 0 && actionMasks)
      this.#masks = new GrowingBatch(new MultiBinary(maskLength(actions.space)));
    if (!actionMasks !== !this.#masks) throw this.unlikeFirst("action masks", !!actionMasks);
    this.#observations.add(observations, row);
    this.#actions.add(actions, row);
    this.#masks?.add(new Batch(this.#masks.space, observations.size, [actionMasks!]), row);
    this.#rewards.push(rewards[row]);
    this.#weights.push(weights?.[row] ?? 1);
    for (const key in infos) {
      if (!this.#infos.has(key)) this.#infos.set(key, []);
      this.#infos.get(key)![step] = infos[key][row];
    }
  }

  /** Row `row` of `last` followed the episode's last step. See `Steps.endings` for `terminated`. */
  endEpisode(last: Batch, row: number, terminated: number): void {
    this.#bounds.push(this.#rewards.length);
    this.#lastObservations.add(last, row);
    this.#terminated.push(terminated);
  }

  /** Copies one episode. */
  addEpisode(steps: Steps, episode: number): void {
    const { bounds, endings } = steps;
    for (let row = bounds[episode]; row < bounds[episode + 1]; row++) this.addStep(steps, row);
    if (endings) this.endEpisode(endings.observations, episode, endings.terminated[episode]);
    else this.endEpisode(steps.observations, bounds[episode], NO_ENDING);
  }

  finish(provenance: Steps["provenance"]): Steps {
    if (this.episodes === 0) throw new DatasetError("A dataset needs one or more episodes.");
    const terminated = Int8Array.from(this.#terminated);
    const filled = (values: number[]) => Float64Array.from(this.#rewards, (_, i) => values[i]);
    return {
      observations: this.#observations.finish(),
      actions: this.#actions.finish(),
      rewards: new Float64Array(this.#rewards),
      weights: new Float32Array(this.#weights),
      actionMasks: this.#masks?.finish().columns[0] as Uint8Array | undefined,
      infos: Object.fromEntries(Array.from(this.#infos, ([key, all]) => [key, filled(all)])),
      bounds: new Int32Array(this.#bounds),
      endings: terminated.some((flag) => flag !== NO_ENDING)
        ? { observations: this.#lastObservations.finish(), terminated }
        : undefined,
      provenance,
    };
  }

  /** The error for an episode that has `what` where the first lacks it, or the reverse. */
  unlikeFirst(what: string, hasIt: boolean): DatasetError {
    const [has, lacks] = hasIt ? [this.episodes, 0] : [0, this.episodes];
    return new DatasetError(
      `Episode ${has} has ${what}, but episode ${lacks} does not. Give that to all or to none.`,
    );
  }
}

class GrowingBatch {
  readonly space: Space;
  readonly #maxRows: number;
  #rows: Batch;
  #size = 0;

  constructor(space: Space) {
    const bytes = space.leaves.map((leaf) => byteSize(leaf.space));
    this.space = space;
    this.#maxRows = Math.floor(MAX_ARRAY_BYTES / Math.max(8, ...bytes));
    this.#rows = new Batch(space, 1);
  }

  add(from: Batch, row: number): void {
    if (this.#size === this.#rows.size) this.#grow();
    this.#rows.copyRow(this.#size++, from, row);
  }

  /** Not a copy: memory past the last row has never been touched, so it costs nothing. */
  finish(): Batch {
    const { leaves } = this.space;
    const columns = this.#rows.columns.map((column, leaf) =>
      column.subarray(0, this.#size * leaves[leaf].space.size),
    );
    return new Batch(this.space, this.#size, columns);
  }

  #grow(): void {
    if (this.#size >= this.#maxRows) {
      throw new DatasetError(
        `A dataset holds at most ${this.#maxRows} steps of ${this.space.toString()}, which take ` +
          `${inGib(MAX_ARRAY_BYTES)}. Make several with fewer episodes, and pretrain on each in turn.`,
      );
    }
    const { columns } = this.#rows;
    this.#rows = new Batch(this.space, Math.min(2 * this.#size, this.#maxRows));
    this.#rows.columns.forEach((column, leaf) => column.set(columns[leaf]));
  }
}
