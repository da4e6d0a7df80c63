import { OptionError, inspect, type Serializable } from "../../core/index.js";
import type { Engine, Slot } from "../../compiler/engine.js";
import { downloadAll } from "../../compiler/transfer.js";
import type { Policy } from "../../policies/policy.js";
import { Descent } from "../optimizers/descent.js";
import type { Optimizer } from "../optimizers/optimizer.js";
import { ParameterSlot } from "../parameters/parameter-slot.js";
import { selectParameters, type ParameterStore } from "../parameters/parameter-store.js";
import type { SavedState } from "../storage/saved-state.js";

export interface NetworksSetup {
  readonly algorithm: string;
  readonly engine: Engine;
  readonly policy: Policy;
  readonly store: ParameterStore;
}

/** A model's networks on an engine, with their targets and optimizers. */
export class TrainedNetworks {
  readonly #setup: NetworksSetup;
  readonly #frozen: ReadonlySet<string>;
  readonly #defaultOptimizer: () => Optimizer;
  readonly #parameters = new Map<string, ParameterSlot>();
  readonly #targets = new Map<string, ParameterSlot>();
  readonly #descents = new Map<string, Descent>();
  readonly #all: readonly ParameterSlot[];
  /** Those that programs have written since the last commit. */
  readonly #changed: ParameterSlot[] = [];
  readonly #changedSlots: Slot[] = [];

  constructor(setup: NetworksSetup, frozen: readonly string[], defaultOptimizer: () => Optimizer) {
    const { engine, policy, store } = setup;
    this.#setup = setup;
    this.#frozen = selectParameters(policy.parameters, frozen);
    this.#defaultOptimizer = defaultOptimizer;
    for (const [name, { parameters, target }] of Object.entries(policy.networks)) {
      this.#parameters.set(name, new ParameterSlot(engine, store, parameters));
      if (target) this.#targets.set(name, new ParameterSlot(engine, store, target));
    }
    this.#all = [...this.#parameters.values(), ...this.#targets.values()];
  }

  parameters(name: string): ParameterSlot {
    const found = this.#parameters.get(name);
    if (found) return found;
    throw new OptionError(
      `${this.#setup.algorithm}'s update names the network ${inspect(name)}, but its networks ` +
        `are ${[...this.#parameters.keys()].join(", ")}.`,
    );
  }

  target(name: string): ParameterSlot {
    this.parameters(name);
    const found = this.#targets.get(name);
    if (found) return found;
    throw new OptionError(
      `${this.#setup.algorithm}'s update uses the target of "${name}", which has none. In ` +
        `networks(), give it one with withTarget(…).`,
    );
  }

  /** The first call for a network decides its optimizer. */
  descent(name: string, optimizer?: Optimizer): Descent {
    if (optimizer && this.#descents.has(name)) {
      throw new OptionError(
        `${this.#setup.algorithm} calls useOptimizer("${name}") too late. Call it before compile().`,
      );
    }
    if (!this.#descents.has(name)) {
      const chosen = optimizer ?? this.#defaultOptimizer();
      this.#descents.set(
        name,
        new Descent(this.#setup.engine, this.parameters(name), chosen, this.#frozen),
      );
    }
    return this.#descents.get(name)!;
  }

  /** Takes any parameters that the user has set. */
  refresh(): void {
    for (const parameters of this.#all) parameters.refresh();
  }

  noteChange(parameters: ParameterSlot): void {
    if (this.#changed.includes(parameters)) return;
    this.#changed.push(parameters);
    this.#changedSlots.push(parameters.slot);
  }

  download(): Promise<unknown> | undefined {
    return downloadAll(this.#changedSlots);
  }

  /** After `download`: hands what has changed to the model. */
  commit(): void {
    while (this.#changedSlots.pop()) this.#changed.pop()!.commit();
  }

  /** Goes back to the parameters of the last commit. */
  revert(): void {
    while (this.#changedSlots.pop()) this.#changed.pop()!.load();
  }

  async getState(): Promise<Serializable> {
    const states = Array.from(
      this.#descents,
      async ([name, descent]) => [name, await descent.getState()] as const,
    );
    return Object.fromEntries(await Promise.all(states));
  }

  /** An optimizer that the learner's state lacks starts afresh. */
  setState(learner: SavedState): void {
    for (const [name, descent] of this.#descents) {
      // Version 1 keeps a lone optimizer under this key.
      if (learner.has("descent")) {
        if (name === this.#setup.policy.actingName) descent.setState(learner.part("descent"));
      } else if (learner.part("descents").has(name)) {
        descent.setState(learner.part("descents").part(name));
      }
    }
  }
}
