import type { Shape } from "../../core/arrays.js";
import { OptionError } from "../../core/errors.js";
import type { Random } from "../../core/random.js";
import type { Slot, SlotAccess } from "../../compiler/engine.js";
import { readAll, writeAll } from "../../compiler/slot-trees.js";
import { tf } from "../../compiler/tf.js";
import type { ActingOutput } from "../../policies/networks.js";
import type { Weights } from "../../policies/parameters.js";
import type { Rows } from "../data/data-source.js";
import { differentiate } from "../optimizers/descent.js";
import type { LossResult, Rates } from "../optimizers/descent.js";
import type { ParameterSlot } from "../parameters/parameter-slot.js";
import type { RandomStreams } from "../training/random-streams.js";
import type { Anchor } from "./anchor.js";
import type { Coefficients } from "./coefficients.js";
import { EXTRA_LOSS, runExtraLoss } from "./extra-loss.js";
import type { ExtraLoss } from "./extra-loss.js";
import { standardize, weightedMean } from "./row-weights.js";
import type { Metrics, Step } from "./step.js";
import { moveTarget } from "./target-clock.js";
import type { NetworksSetup, TrainedNetworks } from "./trained-networks.js";
import { checkLoss, strictly } from "./mistakes.js";

/** What all of a learner's steps work on. */
export interface StepContext extends NetworksSetup {
  readonly networks: TrainedNetworks;
  readonly coefficients: Coefficients;
  readonly anchor: Anchor | undefined;
  readonly random: RandomStreams;
  readonly options: () => Readonly<Record<string, unknown>>;
  /** Where prioritized replay wants the errors. */
  readonly errors: Slot | undefined;
  /** What steps have asked for as they were traced: the intervals of `followEvery`, and each other call. */
  readonly intervals: Map<string, number>;
  readonly calls: Set<"prioritize" | `${"descend" | "follow"} ${string}`>;
}

/** What tracing finds out about one step function. */
export interface StepNotes {
  readonly written: ParameterSlot[];
  /** For each layout of batch, in the order of the draws. */
  readonly noise: { slot: Slot<"float32">; random: Random; isNormal: boolean }[][];
}

export interface TracedStep {
  readonly step: Step;
  /** The conditions that each gradient was finite, and those under which a descent was withheld. */
  readonly finite: tf.Tensor[];
  readonly skips: tf.Tensor[];
  readonly extraMetrics: Metrics;
  readonly coefficientOf: Map<tf.Tensor, string>;
}

type Forward = (network: never) => LossResult;

/** Inside a program: the `Step` that a step function is given. */
export function traceStep(
  context: StepContext,
  notes: StepNotes,
  access: SlotAccess,
  batch: Rows,
  layout: number,
): TracedStep {
  const { algorithm, engine, policy, networks, coefficients, calls } = context;
  const { read, write } = access;
  const { weights: rowWeights } = batch;
  const options = context.options();
  const traced = { finite: [], skips: [], extraMetrics: {}, coefficientOf: new Map() } as Omit<
    TracedStep,
    "step"
  >;
  const names = Object.keys(policy.networks);
  /** While a network is being differentiated, every call of it must use those weights. */
  const differentiated = new Map<string, Weights>();
  let actingOutput: ActingOutput | undefined;
  let draws = 0;

  const weightsOf = (name: string, slot = networks.parameters(name).slot): Weights =>
    networks.parameters(name).unpack(read(slot));
  const bind =
    (name: string, weights: () => Weights) =>
    (...inputs: unknown[]): unknown =>
      policy.networks[name].apply(weights(), ...(inputs as never));
  const current =
    (name: string) =>
    (...inputs: unknown[]): unknown => {
      const output = bind(name, () => differentiated.get(name) ?? weightsOf(name))(...inputs);
      if (name === policy.actingName && differentiated.has(name))
        actingOutput = output as ActingOutput;
      return output;
    };
  const coefficient = (name: string): tf.Tensor | undefined => {
    const slot = coefficients.slotOf(name);
    const tensor = slot && read(slot);
    if (tensor) traced.coefficientOf.set(tensor, name);
    return tensor;
  };
  const needed = (name: string, call: string): tf.Tensor => {
    const tensor = coefficient(name);
    if (tensor) return tensor;
    throw new OptionError(
      `${algorithm}'s update calls ${call}(), which needs the option ${name}. Add it to options.`,
    );
  };
  const change = (parameters: ParameterSlot): void => {
    if (!notes.written.includes(parameters)) notes.written.push(parameters);
  };
  const noise =
    (isNormal: boolean) =>
    (shape: Shape, stream = "gradient noise"): tf.Tensor => {
      const draw = () => ({
        slot: engine.slot(shape),
        random: context.random.get(stream),
        isNormal,
      });
      return read((notes.noise[layout][draws++] ??= draw()).slot);
    };

  /** The gradients of `forward`'s loss. Any `extraLoss` is added, and its layers have a gradient too. */
  const passes = (name: string, forward: Forward) => {
    const extra = name === policy.actingName ? (options.extraLoss as ExtraLoss | null) : null;
    const trained = extra && EXTRA_LOSS in policy.networks ? [name, EXTRA_LOSS] : [name];
    const descents = trained.map((name) => networks.descent(name));
    const found = differentiate(descents, read, ([weights, extraWeights = {}]) => {
      differentiated.set(name, weights);
      const result = checkLoss(
        `${algorithm}'s loss for "${name}"`,
        forward(current(name) as never),
      );
      differentiated.delete(name);
      if (!extra) return { ...result, extraMetrics: {} };
      const all = (): Weights =>
        Object.assign({}, ...names.map((name) => weightsOf(name))) as Weights;
      const given = { policy, options, batch, output: actingOutput!, weights: all };
      const added = runExtraLoss(extra, extraWeights, given);
      const extraMetrics = { extraLoss: added.loss, ...added.metrics };
      return { ...result, loss: result.loss.add(added.loss), extraMetrics };
    });
    if (!found[0].isConnected) {
      throw new OptionError(
        `${algorithm}'s loss for "${name}" does not depend on that network, so nothing would be ` +
          `learned. Call the network inside the function that gives the loss.`,
      );
    }
    const { extraMetrics, ...result } = found[0].result;
    Object.assign(traced.extraMetrics, extraMetrics);
    return { trained, found, result };
  };

  const step: Record<keyof Step, unknown> = {
    ...access,
    policy,
    batch: strictly(
      `${algorithm}'s batch`,
      Object.keys(batch),
      (name) => batch[name as keyof Rows],
    ),
    options: strictly(`${algorithm}'s options`, Object.keys(options), (name) => options[name]),
    coefs: strictly(`${algorithm}'s coefs`, Object.keys(options), coefficient),
    networks: strictly(`${algorithm}'s networks`, names, current),
    targets: strictly(`${algorithm}'s targets`, names, (name) =>
      bind(name, () => weightsOf(name, networks.target(name).slot)),
    ),
    descend(name: string, forward: Forward, rates?: Rates) {
      calls.add(`descend ${name}`);
      const { trained, found, result } = passes(name, forward);
      const [gradNorm] = trained.map((name, i) => {
        const descent = networks.descent(name);
        const learningRate =
          rates?.learningRate ??
          coefficient(`${name}LearningRate`) ??
          needed("learningRate", "descend");
        const maxGradNorm =
          rates || descent.limitsSteps ? rates?.maxGradNorm : coefficient("maxGradNorm");
        const anchor = name === policy.actingName ? context.anchor : undefined;
        const held = anchor?.restrain(
          access,
          descent,
          found[i],
          batch,
          needed("anchorRadius", "descend"),
        );
        const taken = descent.apply(
          readAll(access, descent.slots),
          { learningRate: held ? learningRate.mul(held.pace) : learningRate, maxGradNorm },
          held?.pass ?? found[i],
        );
        writeAll(access, descent.slots, taken.next);
        change(networks.parameters(name));
        traced.finite.push(taken.isFinite);
        return taken.gradientNorm;
      });
      const { skip, ...passedOn } = result;
      if (skip) traced.skips.push(skip);
      return { loss: passedOn.loss, gradNorm, ...(passedOn as object) };
    },
    gradient(name: string, forward: Forward) {
      const { found, result } = passes(name, forward);
      const [{ gradient, used }] = found;
      return { ...result, gradient, used: networks.descent(name).maskOf(used!) };
    },
    follow(...followed: string[]) {
      for (const name of followed) {
        const [target, leader] = [networks.target(name), networks.parameters(name)];
        write(
          target.slot,
          moveTarget(read(target.slot), read(leader.slot), needed("tau", "follow")),
        );
        change(target);
        calls.add(`follow ${name}`);
      }
    },
    followEvery(timesteps: number, ...followed: string[]) {
      needed("tau", "followEvery");
      if (!(timesteps >= 1) || followed.length === 0) {
        throw new OptionError(
          `${algorithm}'s update must call followEvery as in followEvery(1000, "${names[0]}").`,
        );
      }
      if ("isOffline" in batch && batch.isOffline) {
        throw new OptionError(
          `${algorithm} moves its targets every ${timesteps} timesteps, but learnOffline counts none. ` +
            `Set targetUpdateInterval to 1.`,
        );
      }
      for (const name of followed) {
        context.intervals.set(name, timesteps);
        calls.add(`follow ${name}`);
      }
    },
    parameters: (name: string) => read(networks.parameters(name).slot),
    withParameters: (name: string, flat: tf.Tensor) =>
      bind(name, () => networks.parameters(name).unpack(flat)),
    assign(name: string, flat: tf.Tensor) {
      const parameters = networks.parameters(name);
      write(parameters.slot, networks.descent(name).keepHeld(flat, read(parameters.slot)));
      change(parameters);
    },
    mean: (rows: tf.Tensor, weights = rowWeights) => weightedMean(rows, weights),
    standardize: (rows: tf.Tensor) => standardize(rows, rowWeights),
    prioritize(errors: tf.Tensor) {
      calls.add("prioritize");
      if (context.errors) writeAll(access, context.errors, errors, "What prioritize() was given");
    },
    normal: noise(true),
    uniform: noise(false),
  };
  return { ...traced, step: step as Step };
}
