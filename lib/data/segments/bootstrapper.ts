import { PolicyInputs } from "../../acting/input-slots.js";
import type { ByteRows } from "./byte-rows.js";
import { tailRows, type SegmentBatch } from "./segment-batch.js";
import type { Program, Slot } from "../../../compiler/engine.js";
import { uploadAll } from "../../../compiler/transfer.js";
import type { FeedSetup } from "../data-source.js";

/** Works out the rewards and discounts of a batch of segments, valuing its tails with today's weights. */
export class Bootstrapper {
  /** `[steps, envs]`, as `retrace` takes them. */
  readonly slots: Readonly<Record<"rewards" | "discounts", Slot<"float32">>>;
  readonly #batch: SegmentBatch;
  readonly #inputs: PolicyInputs;
  readonly #inputSlots: readonly Slot[];
  /** For each tail that awaits its value: the step that it follows, and its env. */
  readonly #steps: Int32Array;
  readonly #envs: Int32Array;
  readonly #tailRows: ByteRows;
  readonly #values: Slot<"float32">;
  readonly #program: Program;

  constructor(
    { engine, policy, parameters, nEnvs, masked }: FeedSetup<unknown>,
    batch: SegmentBatch,
  ) {
    const shape = [batch.rollout.nSteps, nEnvs];
    const inputs = new PolicyInputs(engine, policy, nEnvs, masked);
    const { memory } = inputs.slots;
    this.slots = { rewards: engine.slot(shape), discounts: engine.slot(shape) };
    this.#batch = batch;
    this.#inputs = inputs;
    this.#inputSlots = memory ? [...inputs.list, memory.state] : inputs.list;
    this.#steps = new Int32Array(nEnvs);
    this.#envs = new Int32Array(nEnvs);
    this.#tailRows = tailRows(this.#steps, inputs);
    this.#values = engine.slot([nEnvs]);
    this.#program = engine.compile(
      { flat: parameters.slot, input: inputs.slots },
      { values: this.#values },
      ({ flat, input }) => ({ values: policy.describe(parameters.unpack(flat), input).value }),
    );
  }

  async update(gamma: number): Promise<void> {
    const { rollout, tails, units } = this.#batch;
    const { rewards, discounts } = this.slots;
    rewards.data.set(rollout.rewards);
    for (let row = 0; row < rollout.size; row++)
      discounts.data[row] = rollout.dones[row] ? 0 : gamma;

    let waiting = 0;
    for (let env = 0; env < tails.length; env++) {
      for (const piece of tails[env]) {
        for (let offset = 0; offset < piece.length;) {
          offset = this.#tailRows.unpack(waiting, piece, offset);
          units.convert(env, this.#inputs, waiting);
          this.#envs[waiting++] = env;
          if (waiting < tails.length) continue;
          await this.#addValues(waiting, gamma);
          waiting = 0;
        }
      }
    }
    if (waiting > 0) await this.#addValues(waiting, gamma);
    rewards.upload();
    discounts.upload();
  }

  async #addValues(count: number, gamma: number): Promise<void> {
    uploadAll(this.#inputSlots);
    this.#program.run();
    await this.#values.download();
    for (let i = 0; i < count; i++) {
      const row = this.#steps[i] * this.#envs.length + this.#envs[i];
      this.slots.rewards.data[row] += gamma * this.#values.data[i];
    }
  }
}
