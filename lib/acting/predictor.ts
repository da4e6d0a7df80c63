import { sizeOf } from "../../core/arrays.js";
import type { Shape } from "../../core/arrays.js";
import type { Batch } from "../../core/batch.js";
import type { Policy } from "../../policies/policy.js";
import type { Engine, Program, Slot, Tensors } from "../compiler/engine.js";
import { ParameterSlot } from "../parameters/parameter-slot.js";
import type { ParameterStore } from "../parameters/parameter-store.js";
import { MaskReader } from "./action-masks.js";
import type { ActionMask } from "./action-masks.js";
import { actionSize, writeEnvActions } from "./env-actions.js";
import { checkFinite } from "./finite-observations.js";
import type { RecurrentState } from "./given-state.js";
import { PolicyInputs } from "./input-slots.js";
import { listReadings, mapReadings, takeReadings } from "./inspection.js";
import type { Activation, Readings } from "./inspection.js";
import type { NoiseSource } from "./noise-source.js";

/** A Batch of any size passes through programs of these few sizes, each compiled on first use. */
const [SINGLE, FEW, MANY] = [1, 8, 128];

/** What a policy is asked about. */
export interface Query {
  readonly observations: Batch<unknown>;
  readonly actionMask: ActionMask | undefined;
  /** Zero in rows that begin an episode. It is overwritten with the next state. */
  readonly state: RecurrentState | null;
}

/** A program that takes one step of the policy, for a fixed number of rows. */
interface Pass {
  readonly inputs: PolicyInputs;
  readonly program: Program;
}

interface Actor extends Pass {
  readonly noise: Slot<"float32">;
  readonly actions: Slot<"float32">;
}

interface Reader extends Pass {
  readonly readings: Readings<Slot<"float32">>;
}

/** Runs a policy outside training, synchronously, on an engine of its own. */
export class Predictor {
  readonly #engine: Engine;
  readonly #policy: Policy;
  readonly #store: ParameterStore;
  readonly #parameters: ParameterSlot;
  readonly #actors: Actor[] = [];
  readonly #readers: Reader[] = [];
  #version = -1;
  #masks: MaskReader | undefined;

  /** Takes over `engine`, whose downloads must be synchronous. */
  constructor(engine: Engine, policy: Policy, store: ParameterStore) {
    this.#engine = engine;
    this.#policy = policy;
    this.#store = store;
    this.#parameters = new ParameterSlot(engine, store);
  }

  /** Writes an action for each observation to `out`. Without `noise` they are deterministic. */
  predict(query: Query, noise: NoiseSource | undefined, out: Batch<unknown>): void {
    const masks = this.#prepare(query);
    const { size } = query.observations;
    for (let first = 0; first < size;) {
      const left = size - first;
      const rows = left === 1 ? SINGLE : left < MANY / 2 ? FEW : MANY;
      const count = Math.min(rows, left);
      const key = 4 * rows + (noise ? 2 : 0) + (masks ? 1 : 0);
      const actor = (this.#actors[key] ??= this.#compileActor(rows, !!noise, !!masks));
      if (noise) {
        noise.write(actor.noise.data, first, count);
        actor.noise.upload();
      }
      run(actor, query, masks, first, count);
      void actor.actions.download();
      writeEnvActions(actor.actions.data, count, out, first);
      first += count;
    }
  }

  /** All that the policy describes or names, with a row for each observation. */
  read(query: Query): Readings<Activation> {
    const masks = this.#prepare(query);
    const { size } = query.observations;
    const rows = size === 1 ? SINGLE : FEW;
    const key = 2 * rows + (masks ? 1 : 0);
    const reader = (this.#readers[key] ??= this.#compileReader(rows, !!masks));
    const readings = mapReadings(reader.readings, (slot) => {
      const shape = slot.shape.with(0, size);
      return { shape, data: new Float32Array(sizeOf(shape)) };
    });
    const targets = listReadings(readings);
    for (let first = 0; first < size; first += rows) {
      const count = Math.min(rows, size - first);
      run(reader, query, masks, first, count);
      listReadings(reader.readings).forEach((slot, i) =>
        copyOut(slot, targets[i].data, first, count),
      );
    }
    return readings;
  }

  dispose(): void {
    this.#engine.dispose();
  }

  /** Checks the query, takes up any new weights, and returns the masks as programs read them. */
  #prepare({ observations, actionMask }: Query): Uint8Array | undefined {
    checkFinite(observations);
    if (this.#version !== this.#store.version) {
      this.#parameters.load();
      this.#version = this.#store.version;
    }
    if (actionMask === undefined) return undefined;
    this.#masks ??= new MaskReader(this.#policy.actionSpace);
    return this.#masks.read(actionMask, observations.size);
  }

  #compileActor(rows: number, samples: boolean, masked: boolean): Actor {
    const engine = this.#engine;
    const policy = this.#policy;
    const inputs = new PolicyInputs(engine, policy, rows, masked);
    const noise = engine.slot([rows, policy.noise.size]);
    const actions = engine.slot([rows, actionSize(policy.actionSpace)]);
    const program = engine.compile(
      { flat: this.#parameters.slot, input: inputs.slots, noise },
      { actions, ...stateOutput(inputs) },
      ({ flat, input, noise }) =>
        policy.act(this.#parameters.unpack(flat), input, samples ? noise : undefined),
    );
    return { inputs, noise, actions, program };
  }

  #compileReader(rows: number, masked: boolean): Reader {
    const engine = this.#engine;
    const inputs = new PolicyInputs(engine, this.#policy, rows, masked);
    const slots = { flat: this.#parameters.slot, input: inputs.slots };
    let shapes!: Readings<Shape>;
    const compute = ({ flat, input }: Tensors<typeof slots>): ReturnType<typeof takeReadings> => {
      const tensors = takeReadings(this.#policy, this.#parameters.unpack(flat), input);
      shapes ??= mapReadings(tensors, (tensor) => tensor.shape);
      return tensors;
    };
    // Only the network knows what it names, so a program without outputs finds the slots to make.
    engine.compile(slots, {}, compute).run();
    const readings = mapReadings(shapes, (shape) => engine.slot(shape));
    const program = engine.compile(slots, { ...readings, ...stateOutput(inputs) }, compute);
    return { inputs, readings, program };
  }
}

/** A program writes the next state over the one that it read. */
function stateOutput({ slots: { memory } }: PolicyInputs): { state?: Slot } {
  return memory ? { state: memory.state } : {};
}

/** Runs a pass on `count` of the query's rows, from row `first`. */
function run(
  { inputs, program }: Pass,
  { observations, state }: Query,
  masks: Uint8Array | undefined,
  first: number,
  count: number,
): void {
  inputs.write(observations, masks, first, count);
  if (!state) return program.run();
  const slot = inputs.slots.memory!.state;
  const width = slot.shape[1];
  slot.data.set(state.subarray(first * width, (first + count) * width));
  slot.upload();
  program.run();
  copyOut(slot, state, first, count);
}

/** Copies the first `count` rows of a program's output to `out`, from row `first`. */
function copyOut(slot: Slot<"float32">, out: Float32Array, first: number, count: number): void {
  const width = slot.data.length / slot.shape[0];
  void slot.download();
  out.set(slot.data.subarray(0, count * width), first * width);
}
