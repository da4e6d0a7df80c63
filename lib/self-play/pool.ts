import type { Serializable } from "../../core/index.js";
import { Preprocessing } from "../../core/transforms/preprocessing.js";
import { isDeepStrictEqual } from "../../host/platform.js";
import type { ModelParts } from "../model/model-parts.js";
import { markUnchanging } from "../storage/index.js";
import { SavedState, damaged } from "../storage/saved-state.js";
import { allFinite } from "../training/divergence.js";
import { selfPlaySettings } from "./options.js";

/** A model as it once was. */
export interface Snapshot {
  readonly timesteps: number;
  readonly elo: number;
  readonly parameters: Float32Array;
  readonly preprocessing: Preprocessing;
}

const FIRST_ELO = 1200;
/** The most that a game moves a rating. Games are plentiful, so it is far less than in chess. */
const ELO_STEP = 2;

/** A model's past selves, oldest first, and its rating against them. Theirs stay as they were. */
export class Pool {
  readonly snapshots: Snapshot[] = [];
  elo = FIRST_ELO;
  readonly #parts: ModelParts;
  /** When a snapshot was last due. */
  #lastDue: number | undefined;

  constructor(parts: ModelParts) {
    this.#parts = parts;
  }

  /** Takes a snapshot if one is due and the weights are new, and says whether it did. */
  refresh(timesteps: number): boolean {
    const { snapshots } = this;
    const { store, preprocessing, options } = this.#parts;
    const { snapshotEvery, window } = selfPlaySettings(options.selfPlay);
    if (this.#lastDue !== undefined && timesteps < this.#lastDue + snapshotEvery) return false;
    this.#lastDue = timesteps;
    if (isDeepStrictEqual(snapshots.at(-1)?.parameters, store.values)) return false;
    const parameters = store.values.slice();
    markUnchanging(parameters);
    const copy = Preprocessing.restore(preprocessing.save());
    snapshots.push({ timesteps, elo: this.elo, parameters, preprocessing: copy });
    while (snapshots.length > window) snapshots.splice(leastMissed(snapshots), 1);
    return true;
  }

  /** `score` is 1 for a win, 0.5 for a draw and 0 for a loss. */
  rate(against: Snapshot, score: number): void {
    this.elo += ELO_STEP * (score - 1 / (1 + 10 ** ((against.elo - this.elo) / 400)));
  }

  getState(): Serializable {
    if (this.#lastDue === undefined) return undefined;
    const snapshots = this.snapshots.map((one) => ({
      ...one,
      preprocessing: one.preprocessing.save(),
    }));
    return { elo: this.elo, lastDue: this.#lastDue, snapshots };
  }

  setState(saved: SavedState): void {
    const { store, preprocessing: own } = this.#parts;
    const rating = (part: SavedState): number =>
      part.read<number>("elo", "a number", Number.isFinite);
    this.elo = rating(saved);
    this.#lastDue = saved.count("lastDue");
    const isFilled = (list: unknown[]): boolean => Array.isArray(list) && list.length > 0;
    for (const [i, one] of saved.read("snapshots", "a list of snapshots", isFilled).entries()) {
      const part = new SavedState(one, `model.selfPlay.snapshots.${i}`);
      // An extraLoss that was given to load adds parameters at the end.
      const parameters = store.values.slice();
      const fits = (values: Float32Array): boolean =>
        values instanceof Float32Array && values.length <= parameters.length && allFinite(values);
      parameters.set(part.read("parameters", "the model's finite parameters", fits));
      const preprocessing = Preprocessing.restore(part.raw("preprocessing") as Serializable);
      if (!preprocessing.outputSpace.equals(own.outputSpace))
        throw damaged(`its snapshot ${i} is for other observations than the model.`);
      const timesteps = part.count("timesteps");
      this.snapshots.push({ timesteps, elo: rating(part), parameters, preprocessing });
    }
  }
}

/** The one whose neighbours are closest in time, so that old ways of playing are not forgotten. */
function leastMissed(snapshots: readonly Snapshot[]): number {
  const gap = (i: number): number => snapshots[i + 1].timesteps - snapshots[i - 1].timesteps;
  let least = snapshots.length > 2 ? 1 : 0;
  for (let i = 2; i < snapshots.length - 1; i++) if (gap(i) < gap(least)) least = i;
  return least;
}
