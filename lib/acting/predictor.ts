import { actionSize } from "../../core/acting/env-actions.js";
import { PASS_ROWS, rowsOf, runPass } from "../../core/acting/passes.js";
import type { ActingPass, Actor, JudgingPass, Pass, Query } from "../../core/acting/passes.js";
import { sizeOf } from "../../core/arrays.js";
import type { Policy } from "../../policies/policy.js";
import { readAll, writeAll, type Engine, type Program, type Slot } from "../../compiler/index.js";
import { mapValues } from "../../core/index.js";
import { ParameterSlot } from "../parameters/parameter-slot.js";
import type { ParameterStore } from "../parameters/parameter-store.js";
import { PolicyInputs } from "./input-slots.js";
import { listReadings, mapReadings, takeJudgement, takeReadings } from "./inspection.js";
import type { Activation, Readings } from "./inspection.js";

const [SINGLE, FEW] = PASS_ROWS;

interface Reader extends Pass {
  readonly readings: Readings<Slot<"float32">>;
}

/** Runs a policy outside training, synchronously, on an engine of its own. It compiles on first use. */
export class Predictor implements Actor {
  readonly #engine: Engine;
  readonly #policy: Policy;
  readonly #store: ParameterStore;
  readonly #parameters: ParameterSlot;
  readonly #actors: ActingPass[] = [];
  readonly #readers: Reader[] = [];
  readonly #judges: JudgingPass[] = [];
  #version = -1;

  /** Takes over `engine`, whose downloads must be synchronous. */
  constructor(engine: Engine, policy: Policy, store: ParameterStore) {
    this.#engine = engine;
    this.#policy = policy;
    this.#store = store;
    this.#parameters = new ParameterSlot(engine, store);
  }

  pass(rows: number, samples: boolean, masked: boolean): ActingPass {
    this.#takeNewWeights();
    const key = 4 * rows + (samples ? 2 : 0) + (masked ? 1 : 0);
    return (this.#actors[key] ??= this.#compileActor(rows, samples, masked));
  }

  judge(rows: number, masked: boolean): JudgingPass {
    this.#takeNewWeights();
    return (this.#judges[2 * rows + (masked ? 1 : 0)] ??= this.#compileJudge(rows, masked));
  }

  /** All that the policy describes or names, with a row for each observation. */
  read(query: Query): Readings<Activation> {
    this.#takeNewWeights();
    const { masks } = query;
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
      runPass(reader, query, first, count);
      listReadings(reader.readings).forEach(({ data }, i) =>
        targets[i].data.set(rowsOf(data, rows, 0, count), first * (data.length / rows)),
      );
    }
    return readings;
  }

  dispose(): void {
    this.#engine.dispose();
  }

  #takeNewWeights(): void {
    if (this.#version === this.#store.version) return;
    this.#parameters.load();
    this.#version = this.#store.version;
  }

  #compileActor(rows: number, samples: boolean, masked: boolean): ActingPass {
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
    return {
      ...passOf(program, inputs, [noise], [actions]),
      noise: noise.data,
      actions: actions.data,
    };
  }

  #compileJudge(rows: number, masked: boolean): JudgingPass {
    const engine = this.#engine;
    const inputs = new PolicyInputs(engine, this.#policy, rows, masked);
    let slots: Record<string, Slot<"float32">> | undefined;
    const program = engine.record((access) => {
      const weights = this.#parameters.unpack(access.read(this.#parameters.slot));
      const tensors = takeJudgement(this.#policy, weights, readAll(access, inputs.slots), true);
      writeAll(access, (slots ??= mapValues(tensors, ({ shape }) => engine.slot(shape))), tensors);
    });
    const pass = passOf(program, inputs, [], Object.values(slots!));
    return { ...pass, ...mapValues(slots!, ({ data }) => data) };
  }

  #compileReader(rows: number, masked: boolean): Reader {
    const engine = this.#engine;
    const inputs = new PolicyInputs(engine, this.#policy, rows, masked);
    let readings: Readings<Slot<"float32">> | undefined;
    const program = engine.record((access) => {
      const weights = this.#parameters.unpack(access.read(this.#parameters.slot));
      const tensors = takeReadings(this.#policy, weights, readAll(access, inputs.slots));
      // Only the network knows what it names.
      readings ??= mapReadings(tensors, ({ shape }) => engine.slot(shape));
      writeAll(access, { ...readings, ...stateOutput(inputs) }, tensors);
    });
    return { ...passOf(program, inputs, [], listReadings(readings!)), readings: readings! };
  }
}

/** A program writes the next state over the one that it read. */
function stateOutput({ slots: { memory } }: PolicyInputs): { state?: Slot } {
  return memory ? { state: memory.state } : {};
}

/** A pass that also transfers its slots: the policy's input, and what else it `reads` and `writes`. */
function passOf(program: Program, inputs: PolicyInputs, reads: Slot[], writes: Slot[]): Pass {
  const { observations, actionMasks, memory } = inputs.slots;
  const state = memory ? [memory.state] : [];
  const uploads = [...inputs.list, ...state, ...reads];
  const downloads = [...state, ...writes];
  return {
    rows: observations[0].shape[0],
    observations: observations.map(({ data }) => data),
    masks: actionMasks?.data as Uint8Array | undefined,
    state: memory?.state.data,
    run() {
      for (const slot of uploads) slot.upload();
      program.run();
      for (const slot of downloads) void slot.download();
    },
  };
}
