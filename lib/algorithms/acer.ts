import { OptionError, SpaceError } from "../../core/errors.js";
import { ActorCritic } from "../../policies/actor-critic.js";
import { maskLength } from "../../core/acting/action-masks.js";
import { RolloutBuffer, checkRolloutFits } from "../buffers/rollout-buffer.js";
import { SegmentBatch } from "../data/segments/segment-batch.js";
import { SegmentReplay, checkSegmentsFit, countSegments } from "../data/segments/segment-replay.js";
import { linear } from "../../core/schedules.js";
import type { Algorithm } from "../model/algorithm.js";
import { BaseModel } from "../model/base-model.js";
import {
  MIN_EPS,
  OWN_RMSPROP_EPS,
  createOptimizer,
  type DefaultOptimizer,
} from "../optimizers/optimizer-options.js";
import {
  boolean,
  group,
  integer,
  needs,
  number,
  optionSchema,
  withDefault,
  without,
} from "../../core/options/index.js";
import { aboveZero, setting } from "../model/option-needs.js";
import type { Given, Resolved } from "../../core/options/index.js";
import { ParameterSlot } from "../parameters/parameter-slot.js";
import { ACER_COEFFICIENTS, AcerLearner } from "../data/segments/acer-learner.js";
import { SegmentCollector } from "../data/segments/segment-collector.js";
import { onPolicyOptions } from "../networks/actor-critic-options.js";

/** ACER does not offer these options. */
const FOR_BOX_ACTIONS = { logStdInit: 0, fullStd: true, useExpln: false, squashOutput: false };

const ACER_OPTIONS = optionSchema("ACER", {
  bufferSize: needs(
    integer({
      description: "Steps of each env that are kept for replay.",
      default: 5000,
      minimum: 1,
    }),
    aboveZero("replayRatio"),
  ),
  replayRatio: number({
    description: "The mean number of gradient steps on replayed segments after each rollout.",
    default: 4,
    minimum: 0,
    maximum: 1000,
  }),
  replayStart: needs(
    integer({
      description: "Steps of each env to keep before replay begins.",
      default: 1000,
      minimum: 0,
    }),
    aboveZero("replayRatio"),
  ),
  correctionTerm: number({
    description: "Where importance weights are truncated, and the bias correction takes over.",
    default: 10,
    exclusiveMinimum: 0,
  }),
  trustRegion: boolean({
    description: "Whether steps away from the average policy are limited.",
    default: true,
  }),
  alpha: needs(
    number({
      description: "The decay rate of the average policy.",
      default: 0.99,
      minimum: 0,
      maximum: 1,
    }),
    setting("trustRegion"),
  ),
  delta: needs(
    number({
      description: "The trust region: how fast the KL divergence from the average policy may grow.",
      default: 1,
      minimum: 0,
    }),
    setting("trustRegion"),
  ),
  qCoef: number({ description: "The weight of the Q loss.", default: 0.5, minimum: 0 }),
  rmsPropEps: needs(
    number({ description: "RMSprop's epsilon.", default: 1e-5, minimum: MIN_EPS }),
    ...OWN_RMSPROP_EPS,
  ),
  ...without(onPolicyOptions, "gaeLambda", "normalizeAdvantage", "vfCoef"),
  learningRate: withDefault(onPolicyOptions.learningRate, linear(7e-4, 0)),
  nSteps: withDefault(onPolicyOptions.nSteps, 20),
  entCoef: withDefault(onPolicyOptions.entCoef, 0.01),
  maxGradNorm: withDefault(onPolicyOptions.maxGradNorm, 10),
  policyKwargs: group(
    "The network and its optimizer.",
    without(
      onPolicyOptions.policyKwargs.properties,
      ...(Object.keys(FOR_BOX_ACTIONS) as (keyof typeof FOR_BOX_ACTIONS)[]),
    ),
  ),
});

/** The options of `ACER`. docs/options.md gives their defaults. */
export type AcerOptions = Given<typeof ACER_OPTIONS>;
type Options = Resolved<typeof ACER_OPTIONS>;

function defaultOptimizer({ rmsPropEps }: Options): DefaultOptimizer {
  return { optimizer: "rmspropTf", eps: rmsPropEps };
}

export const acer: Algorithm<Options, ActorCritic> = {
  optionSchema: ACER_OPTIONS,
  liveOptions: [...ACER_COEFFICIENTS, "gamma", "replayRatio", "replayStart"],
  logInterval: 100,
  createPolicy(name, spaces, { policyKwargs }) {
    if (spaces.actionSpace.type !== "Discrete") {
      throw new SpaceError(
        `ACER was given the action space ${spaces.actionSpace.toString()} but needs a Discrete one. ` +
          `PPO2, A2C and ACKTR take any; for continuous actions with replay, use SAC or TD3.`,
      );
    }
    return new ActorCritic(name, spaces, { ...policyKwargs, ...FOR_BOX_ACTIONS, qCritic: true });
  },
  checkOptions(options, policy, nEnvs) {
    const { nSteps, bufferSize, replayStart, replayRatio } = options;
    checkRolloutFits(policy, nSteps, nEnvs);
    if (replayRatio === 0) return;
    if (bufferSize < Math.max(nSteps, replayStart)) {
      throw new OptionError(
        `ACER's bufferSize is ${bufferSize}, so it would never replay: it must be at least nSteps ` +
          `(${nSteps}) and replayStart (${replayStart}). Change those, or set replayRatio to 0.`,
      );
    }
    checkSegmentsFit(policy, options, nEnvs);
  },
  defaultOptimizer,
  createTrainer(setup) {
    const { engine, policy, store, nEnvs, masked } = setup;
    const { nSteps, bufferSize, policyKwargs } = setup.options();
    const parameters = new ParameterSlot(engine, store);
    const rollout = new RolloutBuffer(engine, policy, { nSteps, nEnvs, masked });
    const batch = new SegmentBatch(engine, rollout, maskLength(policy.actionSpace));
    const collector = new SegmentCollector(setup, parameters, batch);
    const replay = new SegmentReplay(
      { nSteps, fixedBytes: batch.fixedBytes, tailBytes: collector.tailBytes },
      countSegments(bufferSize, nSteps, nEnvs),
    );
    const optimizer = createOptimizer(policyKwargs, defaultOptimizer(setup.options()));
    const learner = new AcerLearner(setup, { parameters, optimizer, batch, replay });
    return { collector, learner, replay };
  },
};

/** Actor-critic with experience replay, for Discrete actions (Wang et al. 2016, arXiv:1611.01224). */
export class ACER extends BaseModel<Options, AcerOptions> {
  static override readonly definition = acer;
}
