import { Hindsight } from "../../buffers/replay/hindsight.js";
import type { HindsightOptions } from "../../buffers/replay/hindsight.js";
import type { Sampler } from "../../buffers/replay/sampler.js";
import { SequenceSampler } from "../../buffers/replay/sequence-sampler.js";
import type { SequenceOptions } from "../../buffers/replay/sequence-sampler.js";
import type { SamplerOptions, SamplerSetup } from "../../buffers/replay/sampler.js";
import { TransitionSampler } from "../../buffers/replay/transition-sampler.js";
import { Descent } from "../../optimizers/descent.js";
import type { Optimizer } from "../../optimizers/optimizer.js";
import { ParameterSlot } from "../../parameters/parameter-slot.js";
import { selectParameters } from "../../parameters/parameter-store.js";
import type { Trainer } from "../../training/trainer.js";
import type { OffPolicySetup } from "./experience.js";
import { Explorer } from "./explorer.js";
import type { ExplorerOptions } from "./explorer.js";
import type { Objective } from "./objective.js";
import { byName } from "./phase-program.js";
import type { TrainedPart } from "./phase-program.js";
import { ReplayCollector } from "./replay-collector.js";
import type { TrainFreq } from "./replay-collector.js";
import { ReplayLearner } from "./replay-learner.js";
import type { LearnerOptions } from "./replay-learner.js";

export interface LoopOptions extends ExplorerOptions, LearnerOptions, SamplerOptions {
  readonly trainFreq: TrainFreq;
  readonly frozenParameters: readonly string[];
  readonly replayBufferClass: string;
  readonly replayBufferKwargs: HindsightOptions;
}

export interface OffPolicyTrainer extends Trainer {
  readonly learner: ReplayLearner;
  readonly sampler: Sampler;
}

/** What an algorithm brings to the loop. */
export interface Recipe {
  readonly objective: Objective<string, unknown>;
  readonly optimizer: Optimizer;
  /** See `ExplorerSetup`. */
  readonly explorationRate: (() => number) | undefined;
}

/** Explores into the replay buffer, and descends on an objective over samples of it. */
export function offPolicyTrainer(
  setup: OffPolicySetup<LoopOptions>,
  { objective, optimizer, explorationRate }: Recipe,
): OffPolicyTrainer {
  const { engine, policy, store } = setup;
  const frozen = selectParameters(policy.parameters, setup.options().frozenParameters);
  const parts = byName(Object.keys(policy.parts), (name): TrainedPart => {
    const { parameters: specs, target } = policy.parts[name];
    const parameters = new ParameterSlot(engine, store, specs);
    const own = new Set(specs.map(({ name }) => name).filter((name) => frozen.has(name)));
    return {
      parameters,
      descent: new Descent(engine, parameters, optimizer, own),
      target: target && new ParameterSlot(engine, store, target),
    };
  });
  const explorer = new Explorer({
    ...setup,
    parameters: parts[policy.actingPart].parameters,
    random: setup.random.get("actions"),
    explorationRate,
  });
  const collector = new ReplayCollector(setup, explorer);
  const sampler = createSampler(setup);
  const learner = new ReplayLearner(setup, {
    objective,
    parts,
    sampler,
    explorationRate,
    newTransitions: () => collector.finishedTransitions,
  });
  return { collector, learner, sampler };
}

function createSampler(setup: OffPolicySetup<LoopOptions>): Sampler {
  const { replay, computeReward } = setup.experience;
  const random = setup.random.get("replay");
  const sampling = { ...setup, replay, random };
  if (setup.policy.stateSize > 0) {
    return new SequenceSampler(sampling as SamplerSetup as SamplerSetup<SequenceOptions>);
  }
  const { replayBufferClass, replayBufferKwargs } = setup.options();
  const { inputSpace } = replay.owner.preprocessing();
  const hindsight =
    replayBufferClass === "HerReplayBuffer"
      ? new Hindsight(inputSpace, replayBufferKwargs, random, computeReward)
      : undefined;
  return new TransitionSampler(sampling, hindsight);
}
