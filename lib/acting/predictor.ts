import type { Batch } from "../../core/batch.js";
import { SpaceError } from "../../core/errors.js";
import type { Random } from "../../core/random.js";
import type { Policy } from "../../policies/policy.js";
import type { Engine, Program, Slot } from "../compiler/engine.js";
import { ParameterSlot } from "../parameters/parameter-slot.js";
import type { ParameterStore } from "../parameters/parameter-store.js";
import { MaskReader } from "./action-masks.js";
import type { ActionMask } from "./action-masks.js";
import { actionSize, writeEnvActions } from "./env-actions.js";
import { findNonFinite } from "./finite-observations.js";
import { PolicyInputs } from "./input-slots.js";

/** A Batch of any size passes through programs of these few sizes, each compiled on first use. */
const [SINGLE, FEW, MANY] = [1, 8, 128];

interface Actor {
  readonly inputs: PolicyInputs;
  readonly noise: Slot<"float32">;
  readonly actions: Slot<"float32">;
  readonly program: Program;
}

/** Runs a policy outside training, synchronously, on an engine of its own. */
export class Predictor {
  readonly #engine: Engine;
  readonly #policy: Policy;
  readonly #store: ParameterStore;
  readonly #parameters: ParameterSlot;
  readonly #actors = new Map<number, Actor>();
  #version = -1;
  #masks: MaskReader | undefined;

  /** Takes over `engine`, whose downloads must be synchronous. */
  constructor(engine: Engine, policy: Policy, store: ParameterStore) {
    this.#engine = engine;
    this.#policy = policy;
    this.#store = store;
    this.#parameters = new ParameterSlot(engine, store);
  }

  /** Writes an action for each observation to `out`. Without `random` they are deterministic. */
  predict(
    observations: Batch<unknown>,
    actionMask: ActionMask | undefined,
    random: Random | undefined,
    out: Batch<unknown>,
  ): void {
    checkFinite(observations);
    const masks =
      actionMask === undefined
        ? undefined
        : (this.#masks ??= new MaskReader(this.#policy.actionSpace)).read(
            actionMask,
            observations.size,
          );
    if (this.#version !== this.#store.version) {
      this.#parameters.load();
      this.#version = this.#store.version;
    }
    for (let first = 0; first < observations.size;) {
      const left = observations.size - first;
      const rows = left === 1 ? SINGLE : left < MANY / 2 ? FEW : MANY;
      const count = Math.min(rows, left);
      const actor = this.#actor(rows, random !== undefined, masks !== undefined);
      actor.inputs.write(observations, masks, first, count);
      if (random) {
        this.#policy.noise.fill(actor.noise.data, random);
        actor.noise.upload();
      }
      actor.program.run();
      void actor.actions.download();
      writeEnvActions(actor.actions.data, count, out, first);
      first += count;
    }
  }

  dispose(): void {
    this.#engine.dispose();
  }

  #actor(rows: number, samples: boolean, masked: boolean): Actor {
    const key = 4 * rows + (samples ? 2 : 0) + (masked ? 1 : 0);
    let actor = this.#actors.get(key);
    if (!actor) this.#actors.set(key, (actor = this.#compile(rows, samples, masked)));
    return actor;
  }

  #compile(rows: number, samples: boolean, masked: boolean): Actor {
    const engine = this.#engine;
    const policy = this.#policy;
    const inputs = new PolicyInputs(engine, policy, rows, masked);
    const noise = engine.slot([rows, policy.noise.size]);
    const actions = engine.slot([rows, actionSize(policy.actionSpace)]);
    const program = engine.compile(
      { parameters: this.#parameters.slot, input: inputs.slots, noise },
      { actions },
      ({ parameters, input, noise }) => ({
        actions: policy.act(this.#parameters.unpack(parameters), input, samples ? noise : undefined)
          .actions,
      }),
    );
    return { inputs, noise, actions, program };
  }
}

function checkFinite(observations: Batch<unknown>): void {
  const bad = findNonFinite(observations);
  if (!bad) return;
  throw new SpaceError(
    `${observations.size > 1 ? `Observation ${bad.row}` : "The observation"} has ${bad.what}, ` +
      `but a policy needs finite numbers.`,
  );
}
