import type { UpdateMetrics } from "../../../callbacks/events.js";
import type { ActorCritic } from "../../../policies/actor-critic.js";
import type { Optimizer } from "../../optimizers/optimizer.js";
import { ParameterSlot } from "../../parameters/parameter-slot.js";
import type { ParameterStore } from "../../parameters/parameter-store.js";
import { MinibatchLearner } from "../../data/rollout/minibatch-learner.js";
import type { TrainerSetup } from "../../training/trainer.js";
import type { ActorOptions, UnrollLearner } from "../actor-algorithm.js";
import { VERSION } from "../messages/unroll.js";
import type { Unroll } from "../messages/unroll.js";
import { IMPALA_COEFFICIENTS, IMPALA_METRICS, impalaLoss } from "./impala-loss.js";
import type { ProgressRemaining } from "../../../core/schedules.js";
import { UnrollBatch } from "./unroll-batch.js";

type Options = ActorOptions & {
  readonly rolloutsPerUpdate: number;
  readonly targets: "vtrace" | "tdLambda";
};

/** Takes one gradient step on each batch of unrolls. */
export class ImpalaLearner extends MinibatchLearner implements UnrollLearner {
  readonly rolloutsPerUpdate: number;
  readonly #batch: UnrollBatch;
  readonly #store: ParameterStore;
  /** The sum of the versions of the weights that collected the batch. */
  #versions = 0;

  constructor(setup: TrainerSetup<Options, ActorCritic>, optimizer: Optimizer) {
    const { engine, policy, store, nEnvs: width, masked } = setup;
    const options = setup.options();
    const { nSteps, rolloutsPerUpdate: count } = options;
    const batch = new UnrollBatch(engine, policy, { nSteps, width, count, masked });
    super(setup, new ParameterSlot(engine, store), batch, {
      optimizer,
      normalizeAdvantage: false,
      coefficients: IMPALA_COEFFICIENTS,
      metrics: IMPALA_METRICS,
      stopsEarly: false,
      loss: (output, rows, coefs) => impalaLoss(output, rows as never, coefs, options),
    });
    this.rolloutsPerUpdate = count;
    this.#batch = batch;
    this.#store = store;
  }

  add(unroll: Unroll, place: number): void {
    this.#versions = (place === 0 ? 0 : this.#versions) + unroll.header[VERSION];
    this.#batch.add(unroll, place);
  }

  override async update(progressRemaining: ProgressRemaining): Promise<UpdateMetrics> {
    const policyLag = this.#store.version - this.#versions / this.rolloutsPerUpdate;
    return { ...(await super.update(progressRemaining)), policyLag };
  }
}
