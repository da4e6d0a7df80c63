import { joinBytes, type Batch, type Serializable } from "../../../core/index.js";
import type { Awaitable } from "../../../vec-env/env.js";
import type { ByteRows } from "./byte-rows.js";
import { restoreByteList, saveByteList } from "./byte-lists.js";
import { tailRows, type SegmentBatch } from "./segment-batch.js";
import { RolloutCollector, type CollectorSetup } from "../rollout/rollout-collector.js";
import { damaged, type SavedState } from "../../storage/saved-state.js";

/**
 * Collects rollouts that can be replayed. Where an episode is cut short it keeps a tail rather than
 * today's value, which would be out of date by then.
 */
export class SegmentCollector extends RolloutCollector {
  readonly #batch: SegmentBatch;
  readonly #steps: Int32Array;
  readonly #tailRows: ByteRows;

  constructor(setup: CollectorSetup, batch: SegmentBatch) {
    super(setup, batch.rollout);
    this.#batch = batch;
    this.#steps = new Int32Array(setup.nEnvs);
    this.#tailRows = tailRows(this.#steps, this.inputs);
  }

  get tailBytes(): number {
    return this.#tailRows.rowBytes;
  }

  override act(): Awaitable<Batch> {
    if (!this.hasBegun) for (const tails of this.#batch.tails) tails.length = 0;
    return super.act();
  }

  override finish(): void {
    const { rollout } = this.#batch;
    const { dones, nEnvs, size } = rollout;
    for (let env = 0; env < nEnvs; env++) if (!dones[size - nEnvs + env]) this.truncate(env);
    rollout.position = 0;
    this.#batch.upload();
  }

  override getState(): Serializable {
    const tails = this.hasBegun ? this.#batch.tails.map(joinBytes) : [];
    return { steps: super.getState(), tails: saveByteList(tails) };
  }

  override setState(saved: SavedState): void {
    super.setState(saved.part("steps"));
    if (!this.hasBegun) return;
    const tails = restoreByteList(saved.part("tails"), 0, this.tailBytes);
    if (tails.length !== this.#steps.length) throw damaged("its tails are not those of its envs.");
    tails.forEach((joined, env) => (this.#batch.tails[env] = [joined]));
  }

  protected override truncate(env: number): void {
    const { dones, nEnvs, position } = this.#batch.rollout;
    const tail = new Uint8Array(this.tailBytes);
    this.#steps[env] = position - 1;
    this.#tailRows.pack(env, tail, 0);
    this.#batch.tails[env].push(tail);
    dones[(position - 1) * nEnvs + env] = 1;
  }
}
