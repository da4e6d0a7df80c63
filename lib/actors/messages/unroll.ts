import { EnvError, isRecord, messageOf, type TypedArray } from "../../../core/index.js";
import { deserialize, serialize } from "../../../host/channels/structured-clone.js";
import type { Preprocessing } from "../../../core/transforms/preprocessing.js";
import type { Policy } from "../../../policies/policy.js";
import type { VecInfo } from "../../../vec-env/vec-env.js";
import { slotDtype } from "../../../core/acting/observation-fit.js";
import { allFinite } from "../../training/divergence.js";
import { MessageError } from "../transport.js";
import { actionChoices } from "./action-choices.js";
import { Packing } from "./packing.js";

/** What learner and actors must agree on beside the policy. */
export interface UnrollShape {
  readonly nSteps: number;
  /** The envs of one actor. */
  readonly nEnvs: number;
  /** The rows of a step: one for each env, and then as many for each transformed copy. */
  readonly width: number;
  readonly masked: boolean;
  readonly nStatistics: number;
  readonly nMetrics: number;
}

/** One actor's rollout, time-major. It has a step more of the policy's input, to bootstrap from. */
export interface UnrollArrays {
  /** The version of the weights that chose the actions, and the index of the actor's first env. */
  readonly header: Float64Array;
  /** `[steps + 1, width, size]`: the observation's leaves, then any masks. */
  readonly inputs: readonly TypedArray[];
  /** `[steps + 1, width]` and `[width, stateSize]`. Empty without a recurrent policy. */
  readonly episodeStarts: Float32Array;
  readonly state: Float32Array;
  /** `[steps, width]`, as in a RolloutBuffer. */
  readonly actions: Float32Array;
  readonly logProbs: Float32Array;
  readonly rewards: Float32Array;
  readonly dones: Uint8Array;
  /** `[steps, envs, size]`, for hooks: each leaf that the model normalised, as the envs gave it. */
  readonly envObservations: readonly TypedArray[];
  /** `[steps, envs]`, as the envs gave them, for hooks and logs. */
  readonly envRewards: Float64Array;
  readonly flags: Uint8Array;
  /** Of the rows that the actor's normaliser has seen during these steps. */
  readonly statistics: Float64Array;
  /** From an actor that has taken a gradient step itself. */
  readonly metrics: Float64Array;
}

export const [VERSION, FIRST_ENV] = [0, 1];

/** The infos that are not empty, by `step · envs + env`. */
export type UnrollInfos = Map<number, VecInfo>;

export interface Unroll extends UnrollArrays {
  readonly infos: UnrollInfos;
}

/** An unroll's bytes are its arrays and then, if there are any, its infos as a structured clone. */
export class UnrollFormat extends Packing<UnrollArrays> {
  readonly shape: UnrollShape;
  readonly #choices: readonly number[];

  constructor(policy: Policy, shape: UnrollShape, preprocessing?: Preprocessing) {
    const { observationSpace, actionSpace, stateSize } = policy;
    const { nSteps, nEnvs, width, masked } = shape;
    const choices = actionChoices(actionSpace);
    const maskSize = choices.reduce((sum, n) => sum + n);
    const [rows, inputRows] = [nSteps * width, (nSteps + 1) * width];
    super((take) => ({
      header: take("float64", 2),
      inputs: [
        ...observationSpace.leaves.map(({ space }) =>
          take(slotDtype(space), inputRows * space.size),
        ),
        ...(masked ? [take("uint8", inputRows * maskSize)] : []),
      ],
      episodeStarts: take("float32", stateSize > 0 ? inputRows : 0),
      state: take("float32", width * stateSize),
      actions: take("float32", rows * choices.length),
      logProbs: take("float32", rows),
      rewards: take("float32", rows),
      dones: take("uint8", rows),
      envObservations: (preprocessing?.isOwn ? preprocessing.inputSpace.leaves : []).map(
        ({ space: { dtype, size } }, leaf) =>
          take(dtype, preprocessing!.normalizer!.leafRms[leaf] ? nSteps * nEnvs * size : 0),
      ),
      envRewards: take("float64", nSteps * nEnvs),
      flags: take("uint8", nSteps * nEnvs),
      statistics: take("float64", shape.nStatistics),
      metrics: take("float64", shape.nMetrics),
    }));
    this.shape = shape;
    this.#choices = choices;
  }

  /** `arrays` are the bytes that were filled through `open`. The result shares nothing with them. */
  encode(arrays: Uint8Array, infos: UnrollInfos): Uint8Array {
    const packedInfos = infos.size > 0 ? packInfos(infos) : [];
    const bytes = new Uint8Array(arrays.length + packedInfos.length);
    bytes.set(arrays);
    bytes.set(packedInfos, arrays.length);
    return bytes;
  }

  /** Views of `bytes`, once they are seen to be an unroll that can be learnt from. */
  decode(bytes: Uint8Array): Unroll {
    if (bytes.length < this.byteLength) {
      throw refusal(`it has ${bytes.length} bytes, and needs at least ${this.byteLength}`);
    }
    const arrays = this.open(bytes);
    const { header, inputs, episodeStarts, state, actions, logProbs, rewards } = arrays;
    if (!header.every(isCount)) throw refusal("its header is damaged");
    const floats = [...inputs, episodeStarts, state, actions, logProbs, rewards];
    const areFinite =
      floats.every((array) => !(array instanceof Float32Array) || allFinite(array)) &&
      allFinite(arrays.envRewards) &&
      allFinite(arrays.statistics);
    if (!areFinite) throw refusal("it holds a number that is NaN or too large for float32");
    if (!this.#areActions(actions)) throw refusal("it holds an action outside the action space");
    const infos = unpackInfos(bytes.subarray(this.byteLength), arrays.flags);
    return Object.assign(arrays, { infos });
  }

  #areActions(actions: Float32Array): boolean {
    return this.#choices.every((options, part, { length }) => {
      for (let i = part; i < actions.length && options > 0; i += length) {
        if (!(isCount(actions[i]) && actions[i] < options)) return false;
      }
      return true;
    });
  }
}

function packInfos(infos: UnrollInfos): Uint8Array {
  try {
    return serialize(infos);
  } catch (cause) {
    throw new EnvError(
      `An env's info cannot leave its worker, since it is not plain data: ${messageOf(cause)}`,
    );
  }
}

function unpackInfos(bytes: Uint8Array, flags: Uint8Array): UnrollInfos {
  if (bytes.length === 0) return new Map();
  let infos: unknown;
  try {
    infos = deserialize(bytes);
  } catch {
    throw refusal("its infos cannot be read");
  }
  const fits = ([row, info]: [number, VecInfo]): boolean => {
    if (!(isCount(row) && row < flags.length && isRecord(info))) return false;
    if (info.episode === undefined) return true;
    const { reward, length, seconds } = Object(info.episode) as Record<string, unknown>;
    return flags[row] !== 0 && [reward, length, seconds].every(Number.isFinite);
  };
  if (infos instanceof Map && [...(infos as UnrollInfos)].every(fits)) return infos as UnrollInfos;
  throw refusal("its infos are not those of its steps");
}

function isCount(value: number): boolean {
  return Number.isSafeInteger(value) && value >= 0;
}

function refusal(why: string): MessageError {
  return new MessageError(`An actor's rollout was refused: ${why}.`);
}
