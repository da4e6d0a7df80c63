import { checkFinite } from "../acting/finite-observations.js";
import { Batch, originOf } from "../batch.js";
import { BOOLEAN, checkOption } from "../options/index.js";
import { CheckpointError, SpaceError, messageOf } from "../errors.js";
import type { Serializable } from "../serializable.js";
import { spaceFromJson, type Space, type SpaceJson } from "../spaces/index.js";
import { originOfCopies } from "./copied-rows.js";
import { FrameHistory } from "./frame-history.js";
import { FrameStack, type ChannelsOrder } from "./frame-stack.js";
import { sameLayout } from "./leaves.js";
import { NORMALIZE_DEFAULTS, Normalizer } from "./normalizer.js";
import type { NormalizerOptions, Statistics } from "./normalizer.js";
import { rowsWhere } from "../copy-arrays.js";

export interface Transforms {
  stack?: FrameStack;
  normalizer?: Normalizer;
  /** Whether single frames are normalised and then stacked, rather than whole stacks normalised. */
  normalizesFrames?: boolean;
  /** Whether the normaliser is the model's own, which no env shows, rather than a VecNormalize's. */
  isOwn?: boolean;
}

/** Turns one player's raw observations, in order, into what the network sees. */
export interface ObservationStream {
  next(observations: Batch): Batch;
  next(observation: unknown): unknown;
  /** Starts new episodes. A Batch with `episodeStarts` says so itself. */
  reset(): void;
}

type Saved = {
  space: SpaceJson;
  stack: { nStack: number; channelsOrder: ChannelsOrder } | null;
  normalizer: { options: NormalizerOptions; statistics: Statistics } | null;
  normalizesFrames: boolean;
  isOwn?: boolean;
};

/** What stands between an env and a model's network: a frame stack and a normaliser, in either order. */
export class Preprocessing {
  /** One frame of the bare env. */
  readonly rawSpace: Space;
  /** Stacked but not normalised: what `apply` takes. */
  readonly inputSpace: Space;
  /** What the network sees. */
  readonly outputSpace: Space;
  readonly stack: FrameStack | undefined;
  readonly normalizer: Normalizer | undefined;
  readonly normalizesFrames: boolean;
  readonly isOwn: boolean;
  /** The normaliser, if it changes observations. */
  readonly #active: Normalizer | undefined;
  /** The newest frames of several stacks. */
  #newest: Batch | undefined;
  /** A row of each space, for observations that are not in a Batch. Callers get only copies of it. */
  readonly #rows = new Map<Space, Batch>();

  /** `stack` is of raw frames, whatever the order. */
  constructor(rawSpace: Space, transforms: Transforms = {}) {
    const { stack, normalizer, normalizesFrames = false, isOwn = false } = transforms;
    this.rawSpace = rawSpace;
    this.stack = stack;
    this.normalizer = normalizer;
    this.normalizesFrames = normalizesFrames && !!stack && !!normalizer;
    this.isOwn = isOwn && !!normalizer;
    this.#active = normalizer?.options.normObs ? normalizer : undefined;
    this.inputSpace = stack?.stackedSpace ?? rawSpace;
    const normalized = this.#active?.outputSpace;
    this.outputSpace =
      normalizesFrames && stack && normalized
        ? new FrameStack(normalized, stack.nStack, stack.channelsOrder).stackedSpace
        : (normalized ?? this.inputSpace);
  }

  /** The inverse of `save`. It trusts nothing, since `saved` comes from a file. */
  static restore(saved: Serializable): Preprocessing {
    try {
      const { space, stack: stacking, normalizer: normalizing, ...flags } = saved as Saved;
      const { normalizesFrames, isOwn = false } = flags;
      checkOption("It", "isOwn", isOwn, BOOLEAN);
      checkOption("The runtime", "normalizesFrames", normalizesFrames, BOOLEAN);
      const rawSpace = spaceFromJson(space);
      const stack =
        stacking === null
          ? undefined
          : new FrameStack(rawSpace, stacking.nStack, stacking.channelsOrder ?? null);
      if (normalizing === null) return new Preprocessing(rawSpace, { stack });

      const missing = Object.keys(NORMALIZE_DEFAULTS).find(
        (name) => !(name in normalizing.options),
      );
      if (missing) throw new CheckpointError(`The option ${missing} is missing.`);
      const normalized = stack && !normalizesFrames ? stack.stackedSpace : rawSpace;
      let normalizer = new Normalizer(normalized, normalizing.options);
      // Older files have statistics of their images, which the default once took in.
      const hasMore = (moments: unknown, leaf: number): boolean =>
        !!moments && !normalizer.leafRms[leaf];
      if (normalizer.skipsImages && normalizing.statistics.observations.some(hasMore)) {
        normalizer = normalizer.withImages();
      }
      normalizer.setStatistics(normalizing.statistics);
      return new Preprocessing(rawSpace, { stack, normalizer, normalizesFrames, isOwn });
    } catch (cause) {
      throw new CheckpointError(
        `The model's saved normaliser or frame stack is damaged. ${messageOf(cause)}`,
        { cause },
      );
    }
  }

  /** What the model's env, with the wrappers that the model adds, shows to its users. */
  get shownSpace(): Space {
    return this.isOwn ? this.inputSpace : this.outputSpace;
  }

  /** What takes a critic's estimates to the units of the env that the model was given. */
  get valueUnit(): number {
    return this.isOwn ? this.normalizer!.rewardUnit : 1;
  }

  /** A copy of the settings and of the statistics as they are now. */
  save(): Serializable {
    const { stack, normalizer } = this;
    return {
      space: this.rawSpace.toJSON(),
      stack: stack ? { nStack: stack.nStack, channelsOrder: stack.channelsOrder } : null,
      normalizer: normalizer
        ? { options: { ...normalizer.options }, statistics: normalizer.getStatistics() }
        : null,
      normalizesFrames: this.normalizesFrames,
      ...(this.isOwn && { isOwn: true }),
    } satisfies Saved;
  }

  /**
   * Normalises observations that are already stacked. What came out of a VecNormalize is taken at
   * its raw values, so it is normalised once. Without a normaliser this returns its argument.
   */
  apply(observations: Batch): Batch;
  apply(observation: unknown): unknown;
  apply(given: unknown): unknown {
    if (!this.#active) return given;
    const origin = given instanceof Batch ? given.origin : originOf(given);
    const raw = this.#checked(origin?.raw ?? given, this.inputSpace);
    const known = origin?.raw ? origin : (originOfCopies(raw) ?? origin);
    return likeGiven(this.#normalize(known?.raw ?? raw, known?.depths, given), given);
  }

  /** `apply` for a Batch that is known to be raw. It writes to `out`, and returns it. */
  normalize(raw: Batch, out: Batch, depths = raw.origin?.depths): Batch {
    const { normalizer, stack } = this;
    if (!this.normalizesFrames) return normalizer!.normalize(raw, out);
    return normalizer!.normalizeFrames(raw, stack!, depths ?? guessDepths(raw, stack!), out);
  }

  /** What the normaliser takes of raw, stacked observations: the stacks, or until the next call their newest frames. */
  normalizerInput(stacks: Batch): Batch {
    if (!this.normalizesFrames) return stacks;
    if (this.#newest?.size !== stacks.size) this.#newest = new Batch(this.rawSpace, stacks.size);
    const frames = this.#newest;
    this.stack!.read(stacks, this.stack!.nStack - 1, frames);
    return frames;
  }

  stream(): ObservationStream {
    const { stack } = this;
    let history: FrameHistory | undefined;
    const next = (given: unknown): unknown => {
      if (!stack) return this.apply(given);
      const origin = given instanceof Batch ? given.origin : originOf(given);
      const frames = this.#checked(origin?.frames ?? given, this.rawSpace);
      // A NaN would stay in the stack and spoil the next steps.
      checkFinite(frames);
      if (history?.stacks.size !== frames.size) history = new FrameHistory(stack, frames.size);
      const batch = given instanceof Batch ? (given as Batch) : undefined;
      history.push(frames, batch?.episodeStarts, batch?.acting && rowsWhere(batch.acting, 0));
      const stacks = this.#active
        ? this.#normalize(history.stacks, history.depths, given)
        : given instanceof Batch
          ? history.snapshot()
          : history.stacks;
      return likeGiven(stacks, given);
    };
    return { next: next as ObservationStream["next"], reset: () => (history = undefined) };
  }

  /** `given` as a Batch of `space`. */
  #checked(given: unknown, space: Space): Batch {
    if (given instanceof Batch) return checkLayout(given as Batch, space);
    const single = this.#row(space);
    single.set(0, given);
    return single;
  }

  #row(space: Space): Batch {
    if (!this.#rows.has(space)) this.#rows.set(space, new Batch(space, 1));
    return this.#rows.get(space)!;
  }

  #normalize(raw: Batch, depths: Int32Array | undefined, given: unknown): Batch {
    const { outputSpace } = this;
    const out = given instanceof Batch ? new Batch(outputSpace, raw.size) : this.#row(outputSpace);
    return this.normalize(raw, out, depths);
  }
}

function checkLayout(batch: Batch, space: Space): Batch {
  if (sameLayout(batch.space, space)) return batch;
  throw new SpaceError(
    `The observations are from ${batch.space.toString()}, but the model needs ${space.toString()}. ` +
      `predict() takes stacked frames, and agent() takes single ones and stacks them itself.`,
  );
}

function likeGiven(result: Batch, given: unknown): unknown {
  return given instanceof Batch ? result.standFor(given as Batch) : result.at(0);
}

/**
 * A stack that a user built does not say where its episode started, so the zeros at its old end are
 * taken for frames from before that.
 */
function guessDepths({ size: rows, columns }: Batch, { layouts, nStack }: FrameStack): Int32Array {
  const depths = new Int32Array(rows).fill(1);
  layouts.forEach(({ size, slots, run }, leaf) => {
    for (let row = 0; row < rows && slots > 1; row++) {
      for (let at = 0; at < size * slots && depths[row] < nStack; at++) {
        if (columns[leaf][row * size * slots + at] === 0) continue;
        depths[row] = Math.max(depths[row], slots - (Math.floor(at / run) % slots));
      }
    }
  });
  return depths;
}
