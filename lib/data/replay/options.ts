import { OptionError } from "../../../core/errors.js";
import type { Box } from "../../../core/spaces/index.js";
import { GOAL_STRATEGIES, goalLeaves } from "../../buffers/replay/hindsight.js";
import { checkReplayFits } from "../../buffers/replay/replay.js";
import type { ModelOptions, ResolvedAll } from "../../model/model-options.js";
import {
  boolean,
  choice,
  custom,
  group,
  integer,
  needs,
  number,
  schedule,
} from "../../../core/options/index.js";
import { RECURRENT, aboveZero, need, setting } from "../../model/option-needs.js";
import type { JsonSchema } from "../../../core/options/index.js";
import { checkActionNoise } from "./action-noise.js";
import type { ActionNoise } from "./action-noise.js";
import { splitTrainFreq } from "./replay-collector.js";
import type { TrainFreq } from "./replay-collector.js";
import { MAX_SEQUENCE_LENGTH } from "../../buffers/sequences.js";
import { extraLossOptions } from "../../learner/extra-loss.js";
import type { Situation } from "../data-source.js";

/** The `replayBufferClass` for hindsight experience replay. */
export const HerReplayBuffer = "HerReplayBuffer";

const COUNT: JsonSchema = { type: "integer", minimum: 1 };

const PRIORITIES = setting("prioritizedReplay");
const HINDSIGHT = setting("replayBufferClass", HerReplayBuffer);

/** The options of `replay()`, with SAC's defaults. */
export const replayOptions = {
  learningRate: schedule({ description: "The optimizer's step size.", default: 3e-4 }),
  bufferSize: integer({
    description: "The transitions that the replay buffer keeps, of all envs together.",
    default: 1_000_000,
    minimum: 1,
  }),
  learningStarts: integer({
    description: "The transitions to collect, with random actions, before training begins.",
    default: 100,
    minimum: 0,
  }),
  batchSize: integer({
    description: "Transitions in each gradient step, or sequences for a recurrent policy.",
    default: 256,
    minimum: 1,
    maximum: 2 ** 20,
  }),
  tau: number({
    description: "How far a target network moves towards its network in each update of it.",
    default: 0.005,
    minimum: 0,
    maximum: 1,
  }),
  gamma: number({ description: "The discount factor.", default: 0.99, minimum: 0, maximum: 1 }),
  trainFreq: custom<TrainFreq>({
    description: "Steps that each env takes between updates, or episodes that end between them.",
    default: 1,
    title: 'a number of steps, or [number, "episode"]',
    anyOf: [
      COUNT,
      { type: "array", items: [COUNT, { enum: ["step", "episode"] }], minItems: 2, maxItems: 2 },
    ],
  }),
  gradientSteps: integer({
    description: "Gradient steps in each update. With -1, one for each transition since the last.",
    default: 1,
    minimum: -1,
  }),
  nSteps: integer({
    description: "The rewards in a target before it is bootstrapped (n-step returns).",
    default: 1,
    minimum: 1,
    maximum: 1000,
  }),
  maxGradNorm: number({
    description: "A longer gradient is scaled down to this norm.",
    default: null,
    exclusiveMinimum: 0,
  }),
  prioritizedReplay: boolean({
    description: "Whether transitions with a large TD error are replayed more often.",
    default: false,
  }),
  prioritizedReplayAlpha: needs(
    number({
      description: "The power of the error in a priority. With 0, replay is uniform.",
      default: 0.6,
      minimum: 0,
      maximum: 1,
    }),
    PRIORITIES,
  ),
  prioritizedReplayBeta0: needs(
    number({
      description: "The first power of the importance weights. It rises to 1 as a schedule does.",
      default: 0.4,
      minimum: 0,
      maximum: 1,
    }),
    PRIORITIES,
    aboveZero("prioritizedReplayAlpha"),
  ),
  prioritizedReplayEps: needs(
    number({
      description: "Added to each error, so that every transition can be drawn.",
      default: 1e-6,
      exclusiveMinimum: 0,
      maximum: 1e6,
    }),
    PRIORITIES,
    aboveZero("prioritizedReplayAlpha"),
  ),
  replayBufferClass: choice(["ReplayBuffer", HerReplayBuffer], {
    description: '"HerReplayBuffer" replays episodes as if their goal had been one they achieved.',
    default: "ReplayBuffer",
  }),
  replayBufferKwargs: group("Settings of hindsight replay.", {
    nSampledGoal: needs(
      integer({
        description: "Transitions with a changed goal for each one with its own.",
        default: 4,
        minimum: 0,
      }),
      HINDSIGHT,
    ),
    goalSelectionStrategy: needs(
      choice(GOAL_STRATEGIES, {
        description: "Which step's achievement becomes the goal: a later one, the last, or any.",
        default: "future",
      }),
      HINDSIGHT,
    ),
  }),
  ...extraLossOptions,
};

/** With these too, `replay()` can train a recurrent network. */
export const replaySequenceOptions = {
  sequenceLength: needs(
    integer({
      description: "The steps of each sequence that a recurrent policy learns from.",
      default: 16,
      minimum: 1,
      maximum: MAX_SEQUENCE_LENGTH,
    }),
    RECURRENT,
  ),
  burnIn: needs(
    integer({
      description: "The steps before a sequence that only warm up the recurrent state.",
      default: 8,
      minimum: 0,
      maximum: MAX_SEQUENCE_LENGTH,
    }),
    RECURRENT,
  ),
};

const perElement = (each: JsonSchema): JsonSchema => ({
  anyOf: [each, { type: "array", items: each }],
});

const DRIFTING = need<{ actionNoise: ActionNoise | null }>(
  'type: "ornsteinUhlenbeck" for a theta or a dt',
  ({ options: { actionNoise: noise } }) =>
    noise?.type !== "normal" || (noise.theta ?? noise.dt) === undefined,
);

/** With this too, `replay()` can add noise to continuous actions. */
export const actionNoiseOptions = {
  actionNoise: needs(
    custom<ActionNoise | null>({
      description: "Added to continuous actions while exploring, in units of half their range.",
      default: null,
      title: '{ type: "normal" | "ornsteinUhlenbeck", sigma, mean?, theta?, dt? }',
      type: "object",
      properties: {
        type: { enum: ["normal", "ornsteinUhlenbeck"] },
        sigma: perElement({ type: "number", minimum: 0, maximum: 1e6 }),
        mean: perElement({ type: "number", minimum: -1e6, maximum: 1e6 }),
        theta: { type: "number", minimum: 0 },
        dt: { type: "number", exclusiveMinimum: 0 },
      },
      required: ["type", "sigma"],
      additionalProperties: false,
    }),
    DRIFTING,
  ),
};

export type OffPolicyOptions = ModelOptions &
  ResolvedAll<typeof replayOptions> & {
    readonly actionNoise?: ActionNoise | null;
    readonly criticWarmup?: number;
  };

/** About 1,000 steps of each env, or 4 episodes. */
export function offPolicyLogInterval({ trainFreq }: OffPolicyOptions): number {
  const [count, unit] = splitTrainFreq(trainFreq);
  return Math.ceil((unit === "step" ? 1000 : 4) / count);
}

export function checkOffPolicyOptions(
  options: OffPolicyOptions,
  { policy: { actionSpace, stateSize }, preprocessing }: Situation,
): void {
  if (stateSize > 0 && !("burnIn" in options)) {
    throw new OptionError(
      "This algorithm cannot train a recurrent policy: its options lack replaySequenceOptions.",
    );
  }
  checkReplayFits(preprocessing, actionSpace, options.bufferSize);
  if (options.actionNoise) {
    if (actionSpace.type !== "Box") {
      throw new OptionError(
        `actionNoise needs continuous actions, but they are ${actionSpace.toString()}. Leave it out.`,
      );
    }
    checkActionNoise(options.actionNoise, actionSpace as Box);
  }
  if (options.replayBufferClass !== HerReplayBuffer) return;
  goalLeaves(preprocessing.inputSpace);
  if (!preprocessing.stack && stateSize === 0) return;
  throw new OptionError(
    `Hindsight replay changes the goal of single observations, so it cannot be used with ` +
      `${preprocessing.stack ? "a VecFrameStack" : "a recurrent policy"}. Leave one of them out.`,
  );
}
