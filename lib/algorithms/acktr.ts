import type { ActorCritic } from "../../policies/actor-critic.js";
import { RolloutBuffer, checkRolloutFits } from "../buffers/rollout-buffer.js";
import { linear } from "../../core/schedules.js";
import type { Algorithm } from "../model/algorithm.js";
import { BaseModel } from "../model/base-model.js";
import { kfacOptions } from "../optimizers/kfac/kfac-options.js";
import {
  boolean,
  group,
  number,
  optionSchema,
  withDefault,
  without,
} from "../../core/options/index.js";
import type { Given, Resolved } from "../../core/options/index.js";
import { ParameterSlot } from "../parameters/parameter-slot.js";
import { NaturalLearner } from "../training/acktr/natural-learner.js";
import { RolloutCollector } from "../data/rollout/rollout-collector.js";
import { A2C_OBJECTIVE } from "./a2c.js";
import { createActorCritic, onPolicyOptions } from "../networks/actor-critic-options.js";
import { sdeOptions } from "../networks/sde-options.js";

const ACKTR_OPTIONS = optionSchema("ACKTR", {
  vfFisherCoef: number({
    description: "The weight of the critic in the Fisher matrix. More makes its steps smaller.",
    default: 1,
    minimum: 0,
  }),
  ...onPolicyOptions,
  ...kfacOptions,
  ...sdeOptions,
  learningRate: withDefault(onPolicyOptions.learningRate, linear(0.25, 0)),
  nSteps: withDefault(onPolicyOptions.nSteps, 20),
  gaeLambda: withDefault(onPolicyOptions.gaeLambda, 1),
  entCoef: withDefault(onPolicyOptions.entCoef, 0.01),
  vfCoef: withDefault(onPolicyOptions.vfCoef, 0.25),
  normalizeAdvantage: boolean({
    description: "Whether advantages are standardised. By default, those of Box actions are.",
    default: null,
  }),
  policyKwargs: group(
    "The network.",
    without(onPolicyOptions.policyKwargs.properties, "optimizer", "optimizerKwargs"),
  ),
});

/** The options of `ACKTR`. docs/options.md gives their defaults. */
export type AcktrOptions = Given<typeof ACKTR_OPTIONS>;
type Options = Resolved<typeof ACKTR_OPTIONS>;

export const acktr: Algorithm<Options, ActorCritic> = {
  optionSchema: ACKTR_OPTIONS,
  liveOptions: ["learningRate", "gamma", "gaeLambda", "entCoef", "vfCoef", "kfacUpdate"],
  logInterval: 100,
  createPolicy: createActorCritic,
  checkOptions: (options, policy, nEnvs) => checkRolloutFits(policy, options.nSteps, nEnvs),
  createTrainer(setup) {
    const { engine, policy, store, nEnvs, masked } = setup;
    const { nSteps, normalizeAdvantage } = setup.options();
    const parameters = new ParameterSlot(engine, store);
    const rollout = new RolloutBuffer(engine, policy, { nSteps, nEnvs, masked });
    return {
      collector: new RolloutCollector(setup, parameters, rollout),
      learner: new NaturalLearner(setup, parameters, rollout, {
        ...A2C_OBJECTIVE,
        normalizeAdvantage: normalizeAdvantage ?? policy.actionSpace.type === "Box",
      }),
    };
  },
};

/** A2C with natural gradient steps: K-FAC in a trust region (Wu et al. 2017, arXiv:1708.05144). */
export class ACKTR extends BaseModel<Options, AcktrOptions> {
  static override readonly definition = acktr;
}
