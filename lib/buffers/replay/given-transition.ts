import { Batch, originOf } from "../../../core/batch.js";
import * as option from "../../../core/options/index.js";
import { OptionError, SpaceError, messageOf } from "../../../core/errors.js";
import { inspect } from "../../../core/inspect.js";
import { originOfCopies } from "../../../core/transforms/copied-rows.js";
import { MaskReader } from "../../../core/acting/action-masks.js";
import { inUnitsOf } from "../../../core/acting/rescaled-actions.js";
import { FLOAT32_NUMBER, findNonFinite, fitsFloat32 } from "../../../core/non-finite.js";
import { TERMINATED, TRUNCATED, type Entry, type RingLayout } from "./transition-ring.js";

/** One step of an env. Observations are as `predict` takes them, and the action as the env does. */
export interface Transition {
  observation: unknown;
  action: unknown;
  reward: number;
  /** Where an episode ends, its last observation and not the first of the next. */
  nextObservation: unknown;
  /** The episode reached an end state: no reward can follow. */
  terminated: boolean;
  /** The episode was cut short, as by a time limit. Default false. */
  truncated?: boolean;
  /** The actions allowed at `observation`. */
  actionMask?: ArrayLike<number | boolean>;
  /** The actions allowed at `nextObservation`. */
  nextActionMask?: ArrayLike<number | boolean>;
  /** Tells apart the episodes of envs that run side by side. Default 0. */
  envIndex?: number;
}

const KEYS = [
  ...["observation", "action", "reward", "nextObservation", "terminated", "truncated"],
  ...["actionMask", "nextActionMask", "envIndex", "scaledAction"],
];
const OWNER = "A transition";
const REWARD = option.rule(FLOAT32_NUMBER, fitsFloat32);
const INDEX = option.WHOLE;

export function checkTransitionKeys(given: Transition): void {
  if ("done" in Object(given)) {
    throw new OptionError(
      `A transition has "done", which does not say why the episode ended. Give terminated (no ` +
        `reward can follow) and truncated (it was cut short, as by a time limit).`,
    );
  }
  option.checkKnownOptions(OWNER, given, KEYS);
}

/** Checks the transitions that users give, and packs them for a ring. */
export class TransitionReader {
  readonly layout: RingLayout;
  readonly #entry: Entry;
  #maskReaders: readonly MaskReader[] | undefined;

  constructor(layout: RingLayout) {
    this.layout = layout;
    this.#entry = {
      observations: new Batch(layout.observationSpace, 1),
      nextObservations: new Batch(layout.observationSpace, 1),
      actions: new Batch(layout.actionSpace, 1),
      row: 0,
      nextRow: 0,
      reward: 0,
      flags: 0,
    };
  }

  /** `normalizes` is whether the model does so to observations. The next call overwrites the result. */
  read(given: Transition, normalizes: boolean): Entry {
    checkTransitionKeys(given);
    const { reward, terminated, truncated = false, envIndex = 0 } = given;
    option.checkOption(OWNER, "reward", reward, REWARD);
    option.checkOption(OWNER, "terminated", terminated, option.BOOLEAN);
    option.checkOption(OWNER, "truncated", truncated, option.BOOLEAN);
    option.checkOption(OWNER, "envIndex", envIndex, INDEX);
    const entry = this.#entry;
    entry.reward = reward;
    entry.flags = (terminated ? TERMINATED : 0) | (truncated ? TRUNCATED : 0);
    const packObservation = normalizes ? packRaw : pack;
    packObservation("observation", given.observation, entry.observations);
    packObservation("nextObservation", given.nextObservation, entry.nextObservations);
    pack("action", inUnitsOf(entry.actions.space, given.action), entry.actions);
    this.#checkBounds();
    this.#checkStacks();
    if (given.actionMask !== undefined && given.nextActionMask === undefined && !terminated) {
      throw new SpaceError(
        "A transition has an actionMask but no nextActionMask, so its target would count on " +
          "forbidden actions. Give the mask that holds at nextObservation too.",
      );
    }
    entry.observations.actionMasks = this.#mask(given.actionMask, 0);
    // After the end there may be no action left to allow.
    entry.nextObservations.actionMasks = this.#mask(
      terminated ? undefined : given.nextActionMask,
      1,
    );
    return entry;
  }

  #mask(given: Transition["actionMask"], side: number): Uint8Array | undefined {
    if (given === undefined) return undefined;
    this.#maskReaders ??= [0, 1].map(() => new MaskReader(this.layout.actionSpace));
    return this.#maskReaders[side].read(given, 1);
  }

  #checkBounds(): void {
    const { actions } = this.#entry;
    const { space } = actions.space.leaves[0];
    if (space.type !== "Box" || space.contains(actions.columns[0])) return;
    throw new SpaceError(
      `A transition's action is ${inspect(actions.at(0))}, which is outside ${space.toString()}. ` +
        `Give the action that the env took, clipped to its bounds.`,
    );
  }

  /** Only the newest frame of the next observation is stored, so the others must be known already. */
  #checkStacks(): void {
    const { stack } = this.layout;
    if (!stack) return;
    const { observations, nextObservations } = this.#entry;
    if (stack.follows(nextObservations, observations)) return;
    throw new SpaceError(
      "A transition's nextObservation does not continue the frames of its observation. Where an " +
        "episode has ended, give info.terminalObservation and not the first of the next episode.",
    );
  }
}

/** What came out of a VecNormalize is taken at its raw values. */
function packRaw(name: string, value: unknown, out: Batch): void {
  const raw = originOf(value)?.raw;
  pack(name, raw ? raw.at(0) : value, out);
  if (raw || !originOfCopies(out)) return;
  throw new SpaceError(
    `A transition's ${name} is a copy of a normalised observation, so it would be normalised ` +
      `twice. Give the rows of a VecNormalize as they are: they remember their raw values.`,
  );
}

function pack(name: string, value: unknown, out: Batch): void {
  try {
    out.space.write(value, out.columns, 0);
  } catch (cause) {
    throw new SpaceError(`A transition's ${name} does not fit. ${messageOf(cause)}`, { cause });
  }
  const bad = findNonFinite(out);
  if (bad) throw new SpaceError(`A transition's ${name} has ${bad.what} but must be finite.`);
}
