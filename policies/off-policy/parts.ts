import { OptionError, SpaceError, type Box, type Space } from "../../core/index.js";
import type { Architecture } from "../architecture.js";
import type { NetworkSetup } from "../networks.js";
import type { Layer, Weights } from "../parameters.js";
import type { PolicyInput } from "../policy.js";
import type { tf } from "../../compiler/tf.js";

/** An actor as its critics see it. */
export interface JudgedActor {
  /** The widths of each critic, unless the options give some. */
  readonly defaultWidths: readonly number[];
  /** How many of the critics it follows. By default all. */
  readonly valuedBy?: number;
  /** For continuous actions: the most likely, from −1 to 1. */
  readonly mode: (weights: Weights, input: PolicyInput) => tf.Tensor;
}

/** Layer widths: the same for actor and critics, or `{ pi, qf }`. Null is the algorithm's default. */
export type ActorCriticWidths =
  readonly number[] | { pi?: readonly number[]; qf?: readonly number[] } | null;

export function splitWidths(
  netArch: ActorCriticWidths,
  fallback: readonly number[],
): Record<"pi" | "qf", readonly number[]> {
  const widths = netArch ?? fallback;
  const { pi = fallback, qf = fallback } = "length" in widths ? { pi: widths, qf: widths } : widths;
  return { pi, qf };
}

/** An MLP and a last linear layer, which is numbered on from the hidden ones as in SB3. */
export function perceptron(
  net: Architecture,
  name: string,
  inputSize: number,
  widths: readonly number[],
  outputSize: number,
  hasLayersBetween = false,
): Layer & Record<"body" | "head", Layer> {
  const body = net.body(name, inputSize, widths);
  const last = hasLayersBetween ? 3 * widths.length + 1 : 2 * widths.length;
  const head = net.head(`${name}.${last}`, body.outputSize, outputSize);
  return {
    outputSize,
    body,
    head,
    parameters: [...body.parameters, ...head.parameters],
    apply: (weights, x) => head.apply(weights, body.apply(weights, x)),
  };
}

export function checkFeedForward(algorithm: string, net: Architecture): void {
  if (!net.core("core", 1)) return;
  throw new OptionError(
    `${algorithm} was given a recurrent policy but needs a feed-forward one. For a task that needs ` +
      `memory, use VecFrameStack, or PPO2 or DQN with that policy.`,
  );
}

/** Refuses all actions but a Box with finite bounds, and names the `others` that take discrete ones. */
export function needContinuous({ algorithm, actionSpace }: NetworkSetup, others: string): Box {
  return boundedBox(
    algorithm,
    actionSpace,
    `but needs a Box. For discrete actions, use ${others}.`,
  );
}

/** The space as a Box with finite bounds, which an actor's outputs from −1 to 1 can span. */
export function boundedBox(algorithm: string, space: Space, advice: string): Box {
  if (space.type !== "Box") {
    throw new SpaceError(`${algorithm} was given the action space ${space.toString()} ${advice}`);
  }
  const box = space as Box;
  const spans = (low: number, i: number): boolean =>
    Number.isFinite(Math.fround(box.high[i] - low));
  if (box.low.every(spans)) return box;
  throw new SpaceError(
    `${algorithm} was given the action space ${box.toString()} but needs finite bounds, since its ` +
      `actions are scaled to them. Give the Box a low and a high, or use PPO2, which needs none.`,
  );
}
