import { Batch, SpaceError, UsageError } from "../../../core/index.js";
import type { Serializable, SpaceValue } from "../../../core/index.js";
import { MaskReader, type ActionMask } from "../../../core/acting/action-masks.js";
import { checkFinite } from "../../../core/acting/finite-observations.js";
import { observationsFit } from "../../../core/acting/observation-fit.js";
import type { Transition } from "../../buffers/replay/given-transition.js";
import type { Engine } from "../../../compiler/engine.js";
import { ParameterSlot } from "../../parameters/parameter-slot.js";
import type { ParameterStore } from "../../parameters/parameter-store.js";
import { Explorer, type ExplorerSetup } from "./explorer.js";
import { SavedState } from "../../storage/saved-state.js";

export interface OwnExplorerSetup extends Omit<
  ExplorerSetup,
  "engine" | "parameters" | "nEnvs" | "masked"
> {
  readonly store: ParameterStore;
  /** One whose downloads are synchronous. */
  createEngine(): Engine;
}

type Active = Pick<ExplorerSetup, "engine" | "parameters" | "nEnvs" | "masked"> & {
  readonly explorer: Explorer;
  /** Of the store, when the parameters were loaded. */
  version: number;
};

/** Explores for a user's own loop as `learn` does, but synchronously and with episodes of its own. */
export class OwnExplorer {
  readonly #setup: OwnExplorerSetup;
  readonly #single: Batch;
  #active: Active | undefined;
  #masks: MaskReader | undefined;
  #parked: Serializable;
  /** Whether the next transition follows from a lone recurrent state, and whose episode that is in. */
  #usedLoneState = false;
  #stateOwner: number | undefined;

  constructor(setup: OwnExplorerSetup, saved: Serializable) {
    this.#setup = setup;
    this.#single = new Batch(setup.policy.observationSpace, 1);
    this.#parked = saved;
  }

  /** `input` is one observation or a Batch, as the network sees it. */
  act(input: unknown, actionMask: ActionMask | undefined): Batch | SpaceValue {
    const { actionSpace } = this.#setup.policy;
    const observations = this.#accept(input);
    const masks =
      actionMask === undefined
        ? undefined
        : (this.#masks ??= new MaskReader(actionSpace)).read(actionMask, observations.size);
    const explorer = this.#explorerFor(observations.size, masks !== undefined);
    observations.episodeStarts?.forEach((starts, env) => starts && this.endEpisode(env));
    const { size, columns } = explorer.act(observations, masks) as Batch;
    this.#usedLoneState = size === 1 && this.#setup.policy.stateSize > 0;
    if (!(input instanceof Batch)) return actionSpace.read(columns, 0);
    return new Batch(actionSpace, size, [columns[0].slice()]);
  }

  /** Refuses a transition that does not fit the way its action was chosen. */
  follow({ actionMask, envIndex: env = 0 }: Transition): void {
    if (this.#active?.masked && actionMask === undefined) {
      throw new UsageError(
        "explore() had an action mask but the transition has none, so its target would count on " +
          "forbidden actions. Give remember() actionMask and nextActionMask.",
      );
    }
    if (!this.#usedLoneState) return;
    this.#usedLoneState = false;
    if ((this.#stateOwner ??= env) === env) return;
    throw new UsageError(
      `A transition has the envIndex ${env}, but explore() keeps one recurrent state, which is in ` +
        `the middle of env ${this.#stateOwner}'s episode. Give explore() a Batch with a row for each env.`,
    );
  }

  endEpisode(env: number): void {
    this.#stateOwner = undefined;
    if (!this.#active && this.#parked !== undefined) {
      this.#explorerFor(this.#savedState().count("nEnvs", 2 ** 20), false);
    }
    const active = this.#active;
    // One observation at a time is one running episode, whatever its index.
    active?.explorer.endEpisode(active.nEnvs === 1 ? 0 : env);
    active?.explorer.renewNoise();
  }

  getState(): Serializable {
    return this.#active ? this.#active.explorer.getState() : this.#parked;
  }

  dispose(): void {
    this.#active?.engine.dispose();
    this.#active = undefined;
  }

  #accept(input: unknown): Batch {
    const { observationSpace } = this.#setup.policy;
    const observations = input instanceof Batch ? (input as Batch) : this.#single;
    if (observations === this.#single) {
      observationSpace.write(input, observations.columns, 0);
    } else if (observations.size === 0 || !observationsFit(observations.space, observationSpace)) {
      throw new SpaceError(
        `explore was given ${observations.size} observations from ${observations.space.toString()}, ` +
          `but needs one or more from ${observationSpace.toString()}.`,
      );
    }
    checkFinite(observations);
    return observations;
  }

  #explorerFor(nEnvs: number, masked: boolean): Explorer {
    const { store, policy } = this.#setup;
    if (this.#active?.nEnvs !== nEnvs || this.#active.masked !== masked) {
      this.#parked = this.getState();
      this.dispose();
      const engine = this.#setup.createEngine();
      const specs = policy.networks[policy.actingName].parameters;
      const own = { engine, parameters: new ParameterSlot(engine, store, specs), nEnvs, masked };
      const explorer = new Explorer({ ...this.#setup, ...own });
      if (this.#parked !== undefined) explorer.setState(this.#savedState());
      this.#active = { ...own, explorer, version: -1 };
    }
    const active = this.#active;
    if (active.version !== store.version) active.parameters.load();
    active.version = store.version;
    return active.explorer;
  }

  #savedState(): SavedState {
    return new SavedState(this.#parked, "model.ownExplorer");
  }
}
