import type { Serializable } from "../../../core/serializable.js";
import type { Replay } from "../../buffers/replay/replay.js";
import type { Favoured } from "../../buffers/replay/sampler.js";
import type { ModelParts } from "../../model/model-parts.js";
import { selectParameters } from "../../parameters/parameter-store.js";
import type { ParameterStore } from "../../parameters/parameter-store.js";
import type { SavedState } from "../../storage/saved-state.js";

/** Where a model stands that has learned from a dataset, so that `learn` can build on that. */
export class HeadStart {
  /** Whether it has learned from one. */
  exists = false;
  /** The gradient steps of `learn` since it last did. */
  steps = 0;
  /** Whether `learnOffline` is running. */
  isOffline = false;
  readonly #favoured = { from: 0, share: 0 };
  readonly #store: ParameterStore;
  readonly #replay: Replay;
  /** The store's `edits` when the anchor was dropped. Weights that are set later move it. */
  #anchoredAt: number | undefined;

  constructor(store: ParameterStore, replay: Replay) {
    this.#replay = replay;
    this.#store = store;
  }

  /** Call it whenever the actor has learned from a dataset. A model that `isNew` comes to explore gently. */
  begin({ options, policy, preprocessing }: ModelParts, isNew: boolean): void {
    const store = this.#store;
    if (isNew && !this.exists) {
      const frozen = selectParameters(policy.parameters, options.frozenParameters);
      for (const { name, afterDataset } of store.specs) {
        if (afterDataset !== undefined && !frozen.has(name)) store.view(name).fill(afterDataset);
      }
      store.edits++;
      store.version++;
    }
    preprocessing.normalizer?.settleObservations();
    this.exists = true;
    this.steps = 0;
    this.#anchoredAt = undefined;
  }

  /** Offline, a batch is all from the dataset. Later half of it is newer, however long the log was. */
  favoured(): Favoured | undefined {
    const { isOffline } = this;
    const { logged } = this.#replay;
    if (!logged) return undefined;
    const favoured = this.#favoured;
    favoured.from = isOffline ? logged.from : logged.until;
    favoured.share = isOffline ? 1 : 0.5;
    return favoured;
  }

  /** See `Anchoring`. */
  readonly takeMove = (): boolean => {
    const moves = this.#anchoredAt !== this.#store.edits;
    this.#anchoredAt = this.#store.edits;
    return moves;
  };

  getState(withReplayBuffer: boolean): Serializable {
    const isAnchored = this.#anchoredAt === this.#store.edits;
    return {
      steps: this.steps,
      isAnchored,
      logged: withReplayBuffer ? this.#replay.logged : undefined,
    };
  }

  setState(saved: SavedState): void {
    this.exists = true;
    this.steps = saved.count("steps");
    if (saved.has("logged")) {
      const [checksum, from, until] = ["checksum", "from", "until"].map((key) =>
        saved.part("logged").count(key),
      );
      this.#replay.logged = { checksum, from, until };
    }
    if (saved.flag("isAnchored")) this.#anchoredAt = this.#store.edits;
  }
}
