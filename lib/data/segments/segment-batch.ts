import type { PolicyInputs } from "../../acting/input-slots.js";
import type { Engine, Slot } from "../../../compiler/engine.js";
import { uploadAll } from "../../../compiler/transfer.js";
import type { RolloutBuffer } from "../../buffers/rollout-buffer.js";
import { ByteRows } from "./byte-rows.js";
import type { SegmentUnits } from "./segment-units.js";

/**
 * A *tail* is what a policy needs to value the observation after a step, where the episode would
 * have gone on but the record of it does not: at a time limit, or at the end of a rollout. These
 * are the rows that tails are packed from or unpacked to: the step, and the policy's input.
 */
export function tailRows(steps: Int32Array, { list, slots }: PolicyInputs): ByteRows {
  const columns = slots.memory ? [...list, slots.memory.state] : list;
  return new ByteRows([steps, ...columns.map(({ data }) => data)], steps.length);
}

/**
 * A rollout, seen as one *segment* for each env. A segment packs into bytes: the policy's first
 * state and its units, the steps, and then the tails. Any segment unpacks into the place of any env.
 */
export class SegmentBatch {
  readonly rollout: RolloutBuffer;
  /** `[rows, actions]`: the probabilities under which the actions were chosen. */
  readonly behavior: Slot<"float32">;
  /** For each env, its tails end to end, in any number of pieces. */
  readonly tails: Uint8Array[][];
  /** The length of a segment without tails. */
  readonly fixedBytes: number;
  readonly units: SegmentUnits;
  readonly #firstStates: ByteRows;
  readonly #steps: ByteRows;
  readonly #slots: readonly Slot[];

  constructor(engine: Engine, rollout: RolloutBuffer, nActions: number, units: SegmentUnits) {
    const { slots, inputs, size, nEnvs, nSteps } = rollout;
    const { memory } = slots.input;
    this.rollout = rollout;
    this.units = units;
    this.behavior = engine.slot([size, nActions]);
    this.tails = Array.from({ length: nEnvs }, () => []);
    const perEnv = memory ? [memory.state] : [];
    const perStep = [...inputs.list, slots.actions, this.behavior];
    if (memory) perStep.push(memory.episodeStarts);
    const arrays = (list: Slot[]): Slot["data"][] => list.map(({ data }) => data);
    this.#firstStates = new ByteRows([...arrays(perEnv), units.stored], nEnvs);
    this.#steps = new ByteRows([...arrays(perStep), rollout.rewards, rollout.dones], size);
    this.#slots = [...perEnv, ...perStep];
    this.fixedBytes = this.#firstStates.rowBytes + nSteps * this.#steps.rowBytes;
  }

  pack(env: number): Uint8Array {
    const { size, nEnvs } = this.rollout;
    const tails = this.tails[env];
    const segment = new Uint8Array(
      tails.reduce((sum, { length }) => sum + length, this.fixedBytes),
    );
    let offset = this.#firstStates.pack(env, segment, 0);
    for (let row = env; row < size; row += nEnvs) offset = this.#steps.pack(row, segment, offset);
    for (const piece of tails) {
      segment.set(piece, offset);
      offset += piece.length;
    }
    return segment;
  }

  /** Call `upload` after the last. */
  unpack(env: number, segment: Uint8Array): void {
    const { size, nEnvs } = this.rollout;
    let offset = this.#firstStates.unpack(env, segment, 0);
    for (let row = env; row < size; row += nEnvs) offset = this.#steps.unpack(row, segment, offset);
    this.tails[env] = [segment.subarray(offset)];
    const { inputs, rewards } = this.rollout;
    const factor = this.units.rewardFactor(env);
    for (let row = env; row < size; row += nEnvs) rewards[row] *= factor;
    this.units.convert(env, inputs, env, nEnvs);
  }

  upload(): void {
    uploadAll(this.#slots);
  }
}
