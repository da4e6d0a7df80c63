import type { Parameters } from "../../callbacks/model.js";
import type { Wrapping } from "../../core/acting/wrapping.js";
import { CheckpointError, isRecord, messageOf, sizeOf, spaceFromJson } from "../../core/index.js";
import type { Box, Serializable, Shape, Space, SpaceJson } from "../../core/index.js";
import { Preprocessing } from "../../core/transforms/preprocessing.js";
import type { PortableGraph } from "../../compiler/portable/portable-graph.js";
import { readCheckpoint } from "../storage/index.js";
import { SavedState, damaged } from "../storage/saved-state.js";
import type { TrainingState } from "../training/resumable-training.js";

/** A model file's path, its bytes, or what `SavedModel.read` has made of either. */
export type ModelSource = string | URL | Uint8Array | SavedModel;

/** The tree in a checkpoint. */
export type ModelState = {
  algorithm: string;
  policy: string;
  /** The custom policy or extractor, if there is one. */
  graph?: PortableGraph;
  envId: string | undefined;
  provenance?: readonly Serializable[];
  options: Serializable;
  /** Holds the observation space too. */
  preprocessing: Serializable;
  actionSpace: SpaceJson;
  wrapping?: Wrapping;
  parameters: Parameters;
  /** Zeros that make a file with few parameters as large as its spaces need it to be. */
  padding?: Uint8Array;
  random: Serializable;
  /** The pool, once it has a snapshot. */
  selfPlay?: Serializable;
  log: Serializable;
  /** What last trained the model, if anything has. */
  engine: Serializable;
  training: TrainingState;
};

/** The parts of a checkpoint that have not been checked yet. */
type Tree = {
  options?: Serializable;
  provenance?: Serializable[];
  replayBuffer?: Serializable;
  training?: { trainer?: { replay?: Serializable }; envs?: { state?: Serializable } };
};

/** A space may have this many elements, which covers a 1080p frame, or one per saved parameter. */
const FREE_SPACE_ELEMENTS = 2 ** 23;

/** A model's file, read and checked in outline, to look at or change before it is loaded. */
export class SavedModel {
  readonly state: SavedState;
  readonly algorithm: string;
  readonly policy: string;
  readonly envId: string | undefined;
  readonly preprocessing: Preprocessing;
  readonly actionSpace: Space;
  /** Unknown for an import, and in files from before it was kept. */
  readonly wrapping: Wrapping | undefined;
  /** How many values of parameters the file holds. They bound what else it may describe. */
  readonly weightCount: number;
  readonly #tree: Tree;

  static async read(source: ModelSource): Promise<SavedModel> {
    return source instanceof SavedModel ? source : new SavedModel(await readCheckpoint(source));
  }

  constructor(tree: Serializable) {
    const state = new SavedState(tree);
    this.state = state;
    this.#tree = tree as Tree;
    this.algorithm = state.text("algorithm");
    this.policy = state.text("policy");
    this.envId = state.has("envId") ? state.text("envId") : undefined;
    this.weightCount = countWeights(state.part("parameters"));
    asDamage(() => checkSpaceSizes(state, this.weightCount));
    this.preprocessing = Preprocessing.restore(state.raw("preprocessing") as Serializable);
    this.actionSpace = asDamage(() => spaceFromJson(state.raw("actionSpace") as SpaceJson));
    this.wrapping = state.has("wrapping")
      ? state.read<Wrapping>("wrapping", "a list of wrappers", (saved) =>
          asDamage(() => isWrapping(saved, this.actionSpace)),
        )
      : undefined;
  }

  /** The options as they were saved: their `values`, and the names of any `functions`. */
  get options(): unknown {
    return this.#tree.options;
  }

  get provenance(): readonly Serializable[] {
    return Array.isArray(this.#tree.provenance) ? this.#tree.provenance : [];
  }

  /** With the replay buffer of an earlier save of the same run, or with none. New episodes will start. */
  withReplayBufferOf(earlier: SavedModel | undefined): SavedModel {
    const { replayBuffer, training: lender } = earlier ? earlier.#tree : ({} as Tree);
    let { training } = this.#tree;
    if (training?.trainer) {
      const trainer = { ...training.trainer, replay: lender?.trainer?.replay };
      training = { ...training, trainer, envs: undefined };
    }
    return new SavedModel({ ...this.#tree, replayBuffer, training });
  }

  /** For envs whose options differ from the saved ones only in where files lie. Their episodes go on. */
  withMovedEnvs(): SavedModel {
    const withoutOptions = (state: Serializable): Serializable => {
      if (!isRecord(state)) return state;
      if ("kinds" in state) return { ...state, options: undefined };
      return "inner" in state ? { ...state, inner: withoutOptions(state.inner) } : state;
    };
    const { training } = this.#tree;
    if (!training?.envs) return this;
    const envs = { ...training.envs, state: withoutOptions(training.envs.state) };
    return new SavedModel({ ...this.#tree, training: { ...training, envs } });
  }
}

function isWrapping(saved: unknown, actionSpace: Space): boolean {
  if (!Array.isArray(saved)) return false;
  const wrapping = saved as Wrapping;
  if (!wrapping.every(({ name }) => typeof name === "string")) return false;
  if (wrapping.some(({ actions }) => actions === "values")) return true;
  const isRange = (space: Space): boolean => space.type === "Box" && (space as Box).isBounded;
  return wrapping.every(({ actions }) => {
    if (!actions) return true;
    const json = actions as SpaceJson;
    const fits = isRange(actionSpace) && countElements(json) === (actionSpace as Box).size;
    return fits && isRange(spaceFromJson(json));
  });
}

/** Runs a step whose input comes from a checkpoint, so that any failure is the file's. */
export function asDamage<Result>(step: () => Result): Result {
  try {
    return step();
  } catch (cause) {
    throw cause instanceof CheckpointError ? cause : damaged(messageOf(cause), cause);
  }
}

function countWeights(parameters: SavedState): number {
  return parameters.keys.reduce(
    (count, name) =>
      count + parameters.part(name).read<Float32Array>("data", "a Float32Array", isFloats).length,
    0,
  );
}

/** A few bytes can describe a space whose bounds take gigabytes. */
function checkSpaceSizes(state: SavedState, stored: number): void {
  const elements = countSpaceElements(state);
  const padding = state.raw("padding");
  const held = stored + (padding instanceof Uint8Array ? padding.length : 0);
  if (elements <= Math.max(FREE_SPACE_ELEMENTS, held)) return;
  throw damaged(`its spaces have ${elements} elements, but it holds ${stored} parameters.`);
}

/** A small network on very large images must still pass `checkSpaceSizes`. */
export function withPadding<Parts extends Pick<ModelState, "parameters">>(parts: Parts): Parts {
  const state = new SavedState(parts);
  const elements = countSpaceElements(state);
  const lacking = elements - countWeights(state.part("parameters"));
  if (elements <= FREE_SPACE_ELEMENTS || lacking <= 0) return parts;
  return { ...parts, padding: new Uint8Array(lacking) };
}

function countSpaceElements(state: SavedState): number {
  const preprocessing = state.part("preprocessing");
  const nStack = preprocessing.raw("stack") ? preprocessing.part("stack").count("nStack") : 1;
  return (
    nStack * countElements(preprocessing.raw("space") as SpaceJson) +
    countElements(state.raw("actionSpace") as SpaceJson)
  );
}

function isFloats(data: unknown): boolean {
  return data instanceof Float32Array;
}

/** How many numbers a value of this space has, found without making the space. */
export function countElements(json: SpaceJson): number {
  if (json.type === "Dict" || json.type === "Tuple") {
    return Object.values(json.spaces).reduce((count, part) => count + countElements(part), 0);
  }
  if (json.type === "Entities") return Math.abs(json.max) * (countElements(json.entity) + 1);
  const shape: Shape =
    json.type === "Box" ? json.shape : json.type === "MultiBinary" ? [json.n] : [];
  return Math.abs(sizeOf(shape));
}
