import type { ActorCritic } from "../../../policies/actor-critic.js";
import { RolloutBuffer } from "../../buffers/rollout-buffer.js";
import { longestSequence } from "../../buffers/sequences.js";
import type { SequenceOptions } from "../../buffers/sequences.js";
import { ParameterSlot } from "../../parameters/parameter-slot.js";
import type { Trainer, TrainerSetup } from "../../training/trainer.js";
import { MinibatchLearner } from "./minibatch-learner.js";
import type { LearnerOptions } from "./minibatch-learner.js";
import type { Objective } from "./objective.js";
import { RolloutCollector } from "./rollout-collector.js";

interface Options extends LearnerOptions, SequenceOptions {
  readonly gamma: number;
  readonly gaeLambda: number;
}

/** Collects a rollout with the current policy, then descends on `objective` over it. */
export function onPolicyTrainer(
  setup: TrainerSetup<Options, ActorCritic>,
  objective: Objective,
): Trainer & { rollout: RolloutBuffer } {
  const { engine, policy, store, nEnvs, masked } = setup;
  const parameters = new ParameterSlot(engine, store);
  const rollout = new RolloutBuffer(engine, policy, {
    nSteps: setup.options().nSteps,
    nEnvs,
    masked,
    sequenceLength: longestSequence(setup.options()),
  });
  return {
    rollout,
    collector: new RolloutCollector(setup, parameters, rollout),
    learner: new MinibatchLearner(setup, parameters, rollout, objective),
  };
}
