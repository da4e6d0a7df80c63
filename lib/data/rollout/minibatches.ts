import type { Random } from "../../../core/random.js";
import { tf, type Engine, type Slot, type SlotAccess } from "../../../compiler/index.js";
import type { RolloutBuffer } from "../../buffers/rollout-buffer.js";
import type { PolicyInput } from "../../../policies/policy.js";
import type { InputSlots } from "../../acting/input-slots.js";
import { uploadAll } from "../../../compiler/transfer.js";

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
  /** How many of them an epoch has. Those that would hold no real step are left out. */
  count = 0;
  readonly #rollout: RolloutBuffer;
  /** The rows, or the sequences, in this epoch's order. */
  readonly #order: Int32Array;
  /** Its beginning, which has the real steps. */
  #real: Int32Array = new Int32Array();
  readonly #perMinibatch: number;
  readonly #newSelection: (units: number) => Selection;
  #everything: Selection | undefined;

  constructor(engine: Engine, rollout: RolloutBuffer, batchSize = Infinity) {
    const { sequences, nEnvs, size } = rollout;
    const length = sequences?.length ?? 1;
    const total = sequences ? sequences.firstSteps.length * nEnvs : size;
    const count = batchSize >= size ? total : Math.max(1, Math.round(batchSize / length));
    const isWhole = count === total && (!sequences || sequences.firstSteps.length === 1);
    const selection = (this.#newSelection = (units: number): Selection => ({
      rows: engine.slot([units * length], "int32"),
      ...(sequences && { sequences: engine.slot([units], "int32") }),
    }));
    const full = new Array<Selection | undefined>(Math.floor(total / count));
    full.fill(isWhole ? undefined : selection(count));
    this.selections = total % count > 0 ? [...full, selection(total % count)] : full;
    this.#rollout = rollout;
    this.#order = new Int32Array(isWhole ? 0 : total);
    this.#perMinibatch = count;
  }

  /** Call before each update, so that the generator is all the state that shuffling has. */
  restart(): void {
    const order = this.#order;
    const { filled, sequences, nEnvs } = this.#rollout;
    let real = 0;
    for (let unit = 0, last = order.length; unit < order.length; unit++) {
      const place = Math.floor(unit / nEnvs);
      const isReal = !filled || (sequences?.firstSteps[place] ?? place) < filled[unit % nEnvs];
      order[isReal ? real++ : --last] = unit;
    }
    this.#real = order.subarray(0, real);
    this.count = Math.max(1, Math.ceil(real / this.#perMinibatch));
  }

  shuffle(random: Random): void {
    random.shuffle(this.#real);
  }

  /** A selection of everything, in order. There is none where that is the rollout as it is stored. */
  everything(): Selection | undefined {
    const { sequences, nEnvs } = this.#rollout;
    if (!sequences || sequences.firstSteps.length === 1) return undefined;
    if (this.#everything) return this.#everything;
    const selection = (this.#everything = this.#newSelection(sequences.firstSteps.length * nEnvs));
    const { data } = selection.sequences!;
    data.forEach((_, i) => (data[i] = i));
    this.#writeRows(data, selection.rows.data);
    uploadAll([selection.rows, selection.sequences!]);
    return selection;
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

/** Inside a program: readers of the rows that `selection` names, or without it of all. */
export function selectRows(
  access: SlotAccess,
  selection: Selection | undefined,
): { rows: (column: Slot) => tf.Tensor; input: (slots: InputSlots) => PolicyInput } {
  const pick = (column: Slot, indices: Slot | undefined): tf.Tensor =>
    indices ? tf.gather(access.read(column), access.read(indices)) : access.read(column);
  const rows = (column: Slot): tf.Tensor => pick(column, selection?.rows);
  return {
    rows,
    input: ({ observations, actionMasks, memory }) => ({
      observations: observations.map(rows),
      actionMasks: actionMasks && rows(actionMasks),
      memory: memory && {
        state: pick(memory.state, selection?.sequences),
        episodeStarts: rows(memory.episodeStarts),
      },
    }),
  };
}
