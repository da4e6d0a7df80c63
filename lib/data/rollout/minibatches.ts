import type { Random } from "../../../core/random.js";
import { tf } from "../../../compiler/tf.js";
import type { RolloutBuffer } from "../../buffers/rollout-buffer.js";
import type { Engine, Slot, Tensors } from "../../../compiler/engine.js";
import type { Minibatch } from "./objective.js";

/** Which part of a rollout a program reads. */
export type Selection = {
  /** Time-major, if they form sequences. */
  readonly rows: Slot<"int32">;
  /** For a recurrent policy: the stored state that each sequence begins with. */
  readonly sequences?: Slot<"int32">;
};

/** Deals a rollout out in random order: by rows, or for a recurrent policy by whole sequences. */
export class Minibatches {
  /**
   * The selection of each minibatch in an epoch. All but a smaller last one share theirs, and there
   * is none where the minibatch is the rollout as it is stored.
   */
  readonly selections: readonly (Selection | undefined)[];
  readonly #rollout: RolloutBuffer;
  /** The rows, or the sequences, in this epoch's order. */
  readonly #order: Int32Array;
  readonly #perMinibatch: number;

  constructor(engine: Engine, rollout: RolloutBuffer, batchSize = Infinity) {
    const { sequences, nEnvs, size } = rollout;
    const length = sequences?.length ?? 1;
    const total = sequences ? sequences.firstSteps.length * nEnvs : size;
    const count = batchSize >= size ? total : Math.max(1, Math.round(batchSize / length));
    const isWhole = count === total && (!sequences || sequences.firstSteps.length === 1);
    const selection = (units: number): Selection => ({
      rows: engine.slot([units * length], "int32"),
      ...(sequences && { sequences: engine.slot([units], "int32") }),
    });
    const full = new Array<Selection | undefined>(Math.floor(total / count));
    full.fill(isWhole ? undefined : selection(count));
    this.selections = total % count > 0 ? [...full, selection(total % count)] : full;
    this.#rollout = rollout;
    this.#order = new Int32Array(isWhole ? 0 : total);
    this.#perMinibatch = count;
  }

  /** Call before each update, so that the generator is all the state that shuffling has. */
  restart(): void {
    for (let i = 0; i < this.#order.length; i++) this.#order[i] = i;
  }

  shuffle(random: Random): void {
    random.shuffle(this.#order);
  }

  /** Fills the selection of one minibatch. */
  select(minibatch: number): void {
    const selection = this.selections[minibatch];
    if (!selection) return;
    const { rows, sequences } = selection;
    const { data } = sequences ?? rows;
    const first = minibatch * this.#perMinibatch;
    for (let i = 0; i < data.length; i++) data[i] = this.#order[first + i];
    if (sequences) {
      this.#writeRows(data, rows.data);
      sequences.upload();
    }
    rows.upload();
  }

  #writeRows(sequences: Int32Array, rows: Int32Array): void {
    const { nEnvs } = this.#rollout;
    const { firstSteps } = this.#rollout.sequences!;
    for (let i = 0; i < sequences.length; i++) {
      let row = firstSteps[Math.floor(sequences[i] / nEnvs)] * nEnvs + (sequences[i] % nEnvs);
      for (let to = i; to < rows.length; to += sequences.length, row += nEnvs) rows[to] = row;
    }
  }
}

/** Inside a program: the part of the rollout that `selection` names. */
export function gatherMinibatch(
  { input, ...columns }: Minibatch,
  selection: Tensors<Selection>,
): Minibatch {
  const rows = (column: tf.Tensor): tf.Tensor => tf.gather(column, selection.rows);
  const gathered = Object.entries(columns).map(([name, column]) => [name, rows(column)] as const);
  return {
    ...(Object.fromEntries(gathered) as typeof columns),
    input: {
      observations: input.observations.map(rows),
      actionMasks: input.actionMasks && rows(input.actionMasks),
      memory: input.memory && {
        state: tf.gather(input.memory.state, selection.sequences!),
        episodeStarts: rows(input.memory.episodeStarts),
      },
    },
  };
}
