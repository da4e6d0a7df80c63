import type { UpdateMetrics } from "../../../callbacks/events.js";
import type { Random } from "../../../core/random.js";
import type { Serializable } from "../../../core/serializable.js";
import type { ActorCritic } from "../../../policies/actor-critic.js";
import { stopGradient } from "../../../policies/ops.js";
import type { RolloutBuffer, RolloutSlots } from "../../buffers/rollout-buffer.js";
import type { Slot, Tensors } from "../../../compiler/engine.js";
import { dryRun } from "../../../compiler/trace/trace.js";
import { Curvature } from "../../optimizers/kfac/curvature.js";
import { fisherLayout } from "../../optimizers/kfac/fisher-layout.js";
import { kfac } from "../../optimizers/kfac/kfac.js";
import type { KfacOptions } from "../../optimizers/kfac/kfac-options.js";
import { findSites } from "../../optimizers/kfac/measure-fisher.js";
import type { LogLikelihood } from "../../optimizers/kfac/measure-fisher.js";
import type { ParameterSlot } from "../../parameters/parameter-slot.js";
import { selectParameters } from "../../parameters/parameter-store.js";
import { divergenceError } from "../divergence.js";
import { MinibatchLearner } from "../../data/rollout/minibatch-learner.js";
import type { LearnerOptions } from "../../data/rollout/minibatch-learner.js";
import type { Objective } from "../../data/rollout/objective.js";
import type { SavedState } from "../../storage/saved-state.js";
import type { Learner, TrainerSetup } from "../trainer.js";
import type { ProgressRemaining } from "../../../core/schedules.js";

interface Options extends LearnerOptions, KfacOptions {
  readonly vfFisherCoef: number;
}

type FisherData = { readonly rollout: RolloutSlots; readonly valueNoise: Slot<"float32"> };

/** Measures the Fisher matrix on each rollout, and then takes one K-FAC step on it. */
export class NaturalLearner implements Learner {
  readonly #options: () => Options;
  readonly #parameters: ParameterSlot;
  readonly #rollout: RolloutBuffer;
  readonly #valueNoise: Slot<"float32">;
  readonly #random: Random;
  readonly #descent: MinibatchLearner;
  readonly #curvature: Curvature;

  constructor(
    setup: TrainerSetup<Options, ActorCritic>,
    parameters: ParameterSlot,
    rollout: RolloutBuffer,
    objective: Omit<Objective, "optimizer">,
  ) {
    const { engine, policy } = setup;
    const options = setup.options();
    this.#options = setup.options;
    this.#parameters = parameters;
    this.#rollout = rollout;
    this.#valueNoise = engine.slot([rollout.size]);
    this.#random = setup.random.get("fisher");

    const sites = dryRun({ flat: parameters.slot, input: rollout.slots.input }, ({ flat, input }) =>
      findSites(() => policy.forward(parameters.unpack(flat), input)),
    );
    const frozen = selectParameters(policy.parameters, options.frozenParameters);
    const layout = fisherLayout(parameters.specs, sites, frozen, options.kfacBlockSize);
    this.#descent = new MinibatchLearner(setup, parameters, rollout, {
      ...objective,
      optimizer: kfac(layout, options),
    });
    this.#curvature = new Curvature(
      engine,
      this.#descent.optimizerState,
      { layout, sites, decay: options.statsDecay },
      {
        parameters,
        data: { rollout: rollout.slots, valueNoise: this.#valueNoise },
        logLikelihood: (data) => sampledLikelihood(policy, data, options.vfFisherCoef),
      },
    );
  }

  async update(progressRemaining: ProgressRemaining): Promise<UpdateMetrics> {
    this.#parameters.refresh();
    this.#random.fillNormal(this.#valueNoise.data);
    this.#valueNoise.upload();
    if (!(await this.#curvature.update(this.#options().kfacUpdate))) {
      throw divergenceError("the Fisher matrix", this.#rollout.evidence);
    }
    return this.#descent.update(progressRemaining);
  }

  getState(): Promise<Serializable> {
    return this.#descent.getState();
  }

  setState(saved: SavedState): void {
    this.#descent.setState(saved);
  }
}

/**
 * Actor and critic as one distribution (Wu et al. 2017, section 3.1). The rollout's actions are the
 * policy's own draws, and a value is drawn by adding noise to the critic's.
 */
function sampledLikelihood(
  policy: ActorCritic,
  { rollout, valueNoise }: Tensors<FisherData>,
  vfFisherCoef: number,
): LogLikelihood {
  return (weights) => {
    const { distribution, values } = policy.forward(weights, rollout.input);
    const error = values.sub(stopGradient(values)).sub(valueNoise);
    return distribution.logProb(rollout.actions).sub(error.square().mul(vfFisherCoef));
  };
}
