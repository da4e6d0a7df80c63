import { noiseFrom, normalNoise, type Noise } from "../core/acting/noise.js";
import { OptionError, SpaceError, type Box, type LeafSpace, type Space } from "../core/index.js";
import { Bernoulli } from "./distributions/bernoulli.js";
import { BoundedGaussian } from "./distributions/bounded.js";
import { categorical } from "./distributions/categorical.js";
import type { Distribution } from "./distributions/distribution.js";
import { DiagGaussian } from "./distributions/gaussian.js";
import { Joint } from "./distributions/joint.js";
import { scaledToBounds } from "./distributions/scaled.js";
import { stateDependentHead, type StateDependentOptions } from "./distributions/state-dependent.js";
import { constant } from "./initializers.js";
import { dense } from "./layers.js";
import { split } from "./ops.js";
import type { Module } from "./parameters.js";
import type { tf } from "../compiler/tf.js";

/** Turns the actor's last features into a distribution over an action space. */
export interface ActionHead extends Module<{ latent: tf.Tensor; mask?: tf.Tensor }, Distribution> {
  readonly noise: Noise;
}

export interface ActionHeadOptions extends StateDependentOptions {
  /** See `dense`. */
  gain?: number;
  /** Makes the last layer. */
  head?: typeof dense;
  /** Whether exploration is state-dependent (gSDE). */
  useSde?: boolean;
  squashOutput: boolean;
  /** See `Spaces`. */
  normActions?: boolean;
}

/** One leaf of an action space, and its share of the head's columns. */
interface Part {
  readonly space: LeafSpace;
  /** Logits or means. Each takes one value of noise. */
  readonly outputs: number;
  readonly maskFlags: number;
  readonly logStds: number;
}

/** The leaves of a Dict or Tuple are independent, and lie end to end in each of its tensors. */
export function actionHead(
  space: Space,
  inputSize: number,
  options: ActionHeadOptions,
): ActionHead {
  if (options.useSde) return stateDependentActionHead(space, inputSize, options);
  if (options.squashOutput) {
    throw new OptionError(
      "policyKwargs.squashOutput works only with gSDE. Set useSde too, or leave it out.",
    );
  }
  const parts = space.leaves.map((leaf) => partFor(leaf.space));
  const total = (share: Share): number => parts.reduce((sum, part) => sum + part[share], 0);
  const net = (options.head ?? dense)("action_net", inputSize, total("outputs"), options.gain);
  const logStd = {
    name: "log_std",
    shape: [total("logStds")],
    initialize: constant(options.logStdInit),
  };
  return {
    noise: noiseFor(parts),
    parameters: total("logStds") > 0 ? [...net.parameters, logStd] : net.parameters,
    apply(weights, { latent, mask }) {
      const outputs = deal(net.apply(weights, latent), parts, "outputs");
      const masks = deal(mask, parts, "maskFlags");
      const logStds = deal(weights[logStd.name], parts, "logStds");
      const joined = parts.map(({ space, outputs: noiseSize }, i) => ({
        distribution: inUnits(
          distributionFor(space, outputs[i]!, masks[i], logStds[i]),
          space,
          options,
        ),
        actionSize: space.size,
        noiseSize,
      }));
      return joined.length === 1 ? joined[0].distribution : new Joint(joined);
    },
  };
}

type Share = Exclude<keyof Part, "space">;

function partFor(space: LeafSpace): Part {
  const { size } = space;
  if (space.type === "Box") return { space, outputs: size, maskFlags: 0, logStds: size };
  if (space.type === "MultiBinary")
    return { space, outputs: size, maskFlags: 2 * size, logStds: 0 };
  const logits = space.type === "Discrete" ? space.n : space.nvec.reduce((sum, n) => sum + n);
  return { space, outputs: logits, maskFlags: logits, logStds: 0 };
}

/** Each part's columns of `tensor`, or nothing for a part that has none. */
function deal(
  tensor: tf.Tensor | undefined,
  parts: readonly Part[],
  share: Share,
): (tf.Tensor | undefined)[] {
  if (!tensor || parts.length === 1) return [tensor];
  const widths = parts.map((part) => part[share]).filter((width) => width > 0);
  const pieces = split(tensor, widths, tensor.rank - 1);
  let next = 0;
  return parts.map((part) => (part[share] > 0 ? pieces[next++] : undefined));
}

function distributionFor(
  space: LeafSpace,
  outputs: tf.Tensor,
  mask?: tf.Tensor,
  logStd?: tf.Tensor,
): Distribution {
  if (space.type === "Box") return new DiagGaussian(outputs, logStd!);
  if (space.type === "MultiBinary") return new Bernoulli(outputs, mask);
  return categorical(outputs, space.type === "Discrete" ? [space.n] : space.nvec, mask);
}

function inUnits(
  distribution: Distribution,
  space: LeafSpace,
  { normActions }: ActionHeadOptions,
): Distribution {
  return normActions && space.type === "Box" ? scaledToBounds(distribution, space) : distribution;
}

/** Normal for continuous parts, and uniform for choices. */
function noiseFor(parts: readonly Part[]): Noise {
  const size = parts.reduce((sum, part) => sum + part.outputs, 0);
  if (parts.every((part) => part.logStds > 0)) return normalNoise(size);
  let end = 0;
  const spans = parts.map(({ outputs, logStds }) => ({
    start: (end += outputs) - outputs,
    length: logStds,
  }));
  return noiseFrom({ size, normal: spans.filter(({ length }) => length > 0) });
}

function stateDependentActionHead(
  space: Space,
  inputSize: number,
  options: ActionHeadOptions,
): ActionHead {
  if (space.type !== "Box") {
    throw new SpaceError(
      `useSde is on, but gSDE needs a Box action space and this one is ${space.toString()}. ` +
        `Turn it off.`,
    );
  }
  const box = space as Box;
  if (options.squashOutput && !box.low.every((low, i) => isInterval(low, box.high[i]))) {
    throw new SpaceError(
      `policyKwargs.squashOutput needs each action to have two finite, different bounds, but the ` +
        `action space is ${space.toString()}. Give it such bounds, or leave the option out.`,
    );
  }
  const net = (options.head ?? dense)("action_net", inputSize, box.size, options.gain);
  const head = stateDependentHead("log_std", inputSize, box.size, options);
  return {
    noise: head.noise,
    parameters: [...net.parameters, ...head.parameters],
    apply(weights, { latent }) {
      const gaussian = head.apply(weights, { mean: net.apply(weights, latent), features: latent });
      return options.squashOutput
        ? new BoundedGaussian(gaussian, box)
        : inUnits(gaussian, box, options);
    },
  };
}

function isInterval(low: number, high: number): boolean {
  return low < high && Number.isFinite(high - low);
}
