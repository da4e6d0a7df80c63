import type { Weights } from "../../../policies/parameters.js";
import type { Policy } from "../../../policies/policy.js";
import { tf, type Engine, type Program, type Slot, type Tensors } from "../../../compiler/index.js";
import { actionSize } from "../../../core/acting/env-actions.js";
import { PolicyInputs, type InputSlots } from "../../acting/input-slots.js";
import { downloadAll, uploadAll } from "../../../compiler/transfer.js";
import { adam } from "../../optimizers/adam.js";
import { Descent } from "../../optimizers/descent.js";
import { ParameterSlot } from "../../parameters/parameter-slot.js";
import { selectParameters, type ParameterStore } from "../../parameters/parameter-store.js";
import { allFinite } from "../../training/divergence.js";
import { cloningLoss } from "./cloning-loss.js";
import { gatherRows, type Demonstrations } from "./demonstrations.js";
import type { Minibatch } from "./minibatches.js";

export interface ClonerSetup {
  readonly policy: Policy;
  readonly store: ParameterStore;
  readonly frozenParameters: readonly string[];
  readonly rows: number;
  /** The sequences side by side in a minibatch. */
  readonly width: number;
  readonly masked: boolean;
  readonly validates: boolean;
  /** The summed weight of an average minibatch. One with less takes a smaller step. */
  readonly meanWeight: number;
  readonly entCoef: number;
  readonly maxGradNorm: number;
}

type MinibatchSlots = {
  readonly input: InputSlots;
  readonly targets: Slot<"float32">;
  readonly weights: Slot<"float32">;
};

/** Sums over a pass, each weighted by its steps' weights. */
export interface Totals {
  loss: number;
  matches: number;
  weight: number;
}

/** float32 sums lose digits as they grow, so they are moved to float64 after this many steps. */
const STEPS_PER_SUM = 256;

/** The compiled programs of behavioural cloning: a gradient step, and the same pass without one. */
export class Cloner {
  readonly #policy: Policy;
  readonly #store: ParameterStore;
  readonly #parameters: ParameterSlot;
  readonly #inputs: PolicyInputs;
  readonly #batch: MinibatchSlots;
  readonly #learningRate: Slot<"float32">;
  readonly #sums: Slot<"float32">;
  readonly #train: Program;
  readonly #validate: Program | undefined;
  #totals: Totals = { loss: 0, matches: 0, weight: 0 };
  #steps = 0;

  constructor(engine: Engine, setup: ClonerSetup) {
    const { policy, store, rows } = setup;
    this.#policy = policy;
    this.#store = store;
    this.#parameters = new ParameterSlot(
      engine,
      store,
      policy.networks[policy.actingName].parameters,
    );
    this.#inputs = new PolicyInputs(engine, policy, rows, setup.masked, setup.width);
    const batch = (this.#batch = {
      input: this.#inputs.slots,
      targets: engine.slot([rows, actionSize(policy.actionSpace)]),
      weights: engine.slot([rows]),
    });
    const rate = (this.#learningRate = engine.slot([]));
    const sums = (this.#sums = engine.slot([2]));
    const { memory } = batch.input;
    const running = { sums, states: memory ? [memory.state] : [] };

    const score = (weights: Weights, given: Tensors<MinibatchSlots>, entCoef: number) => {
      const scores = cloningLoss(policy, weights, given.input, given.targets, entCoef);
      const [loss, matches] = [scores.losses, scores.matches].map((x) =>
        x.mul(given.weights).sum(),
      );
      const states = scores.state ? [scores.state] : [];
      return { loss: loss.div(setup.meanWeight), sums: tf.stack([loss, matches]), states };
    };

    // With log_std frozen, the likelihood of a Box within a Dict or Tuple is a squared error too.
    const frozen = selectParameters(policy.parameters, setup.frozenParameters).add("log_std");
    const optimizer = adam({ betas: [0.9, 0.999], eps: 1e-8, weightDecay: 0 });
    const descent = new Descent(engine, this.#parameters, optimizer, frozen);
    this.#train = engine.compile(
      { descent: descent.slots, batch, rate, sums },
      { descent: descent.slots, ...running },
      (current) => {
        const { next, result, isFinite } = descent.step(
          current.descent,
          { learningRate: current.rate, maxGradNorm: tf.scalar(setup.maxGradNorm) },
          (weights) => score(weights, current.batch, setup.entCoef),
        );
        const added = tf.where(isFinite, current.sums.add(result.sums), NaN);
        return { descent: next, sums: added, states: result.states };
      },
    );
    if (!setup.validates) return;
    const flat = this.#parameters.slot;
    this.#validate = engine.compile({ flat, batch, sums }, running, (current) => {
      const result = score(this.#parameters.unpack(current.flat), current.batch, 0);
      return { sums: current.sums.add(result.sums), states: result.states };
    });
  }

  /** Scores a minibatch, and with a `learningRate` learns from it. */
  step(data: Demonstrations, batch: Minibatch, learningRate?: number): Promise<void> | undefined {
    this.#parameters.refresh();
    this.#write(data, batch);
    if (learningRate === undefined) {
      this.#validate!.run();
    } else {
      this.#learningRate.data[0] = learningRate;
      this.#learningRate.upload();
      this.#train.run();
    }
    return ++this.#steps % STEPS_PER_SUM === 0 ? this.#takeSums() : undefined;
  }

  /** The sums since the last call. */
  async endPass(): Promise<Totals> {
    await this.#takeSums();
    const totals = this.#totals;
    this.#totals = { loss: 0, matches: 0, weight: 0 };
    return totals;
  }

  /** Gives the model the trained weights, unless one of them is not finite. */
  async commit(): Promise<boolean> {
    const { slot } = this.#parameters;
    await downloadAll([slot]);
    if (!allFinite(slot.data)) return false;
    this.#parameters.commit();
    for (const { name, copyOf } of this.#policy.networks[this.#policy.actingName].target ?? []) {
      this.#store.view(name).set(this.#store.view(copyOf!));
    }
    // The algorithm's own trainer holds a copy, which is now out of date.
    this.#store.edits++;
    return true;
  }

  #write(data: Demonstrations, { rows, starts, mask }: Minibatch): void {
    const { input, targets, weights } = this.#batch;
    const { actionMasks, weights: stepWeights } = data.steps;
    if (input.actionMasks) {
      if (actionMasks) gatherRows(actionMasks, rows, input.actionMasks.data);
      else input.actionMasks.data.fill(1);
      input.actionMasks.upload();
    }
    this.#inputs.write(data.observe(rows), undefined, 0, rows.length);
    gatherRows(data.targets, rows, targets.data);
    for (let i = 0; i < rows.length; i++) {
      this.#totals.weight += weights.data[i] = mask[i] * stepWeights[rows[i]];
    }
    uploadAll([targets, weights]);
    input.memory?.episodeStarts.data.set(starts);
    input.memory?.episodeStarts.upload();
  }

  async #takeSums(): Promise<void> {
    const sums = this.#sums;
    await sums.download();
    this.#totals.loss += sums.data[0];
    this.#totals.matches += sums.data[1];
    sums.data.fill(0);
    sums.upload();
  }
}
