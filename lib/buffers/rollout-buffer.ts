import { OptionError, type Serializable, type TypedArray } from "../../core/index.js";
import { actionSize } from "../../core/acting/env-actions.js";
import { PolicyInputs, observationBytes } from "../acting/input-slots.js";
import type { InputShape, InputSlots, MemorySlots } from "../acting/input-slots.js";
import type { Engine, Slot } from "../../compiler/engine.js";
import { uploadAll } from "../../compiler/transfer.js";
import { gae, type Trajectories } from "../math/gae.js";
import type { Evidence } from "../training/divergence.js";
import type { SavedState } from "../storage/saved-state.js";
import { GIB, inGib, machineMemory } from "./machine-memory.js";
import { MAX_SEQUENCE_LENGTH, cutSequences, type Sequences } from "./sequences.js";
import type { Spaces } from "../../policies/policy.js";
import type { VecStepResult } from "../../vec-env/vec-env.js";

/** WebAssembly addresses 4 GiB, and the network needs its share. */
const MAX_BYTES = 3 * GIB;

/** What an update reads: a row for each step of each env, time-major. */
export type RolloutSlots = {
  /** Its memory has a state for each env at the first step of each sequence. */
  readonly input: InputSlots;
  /** As sampled: a Box's are not clipped, and choices count from 0. */
  readonly actions: Slot<"float32">;
  readonly oldLogProbs: Slot<"float32">;
  readonly oldValues: Slot<"float32">;
  readonly advantages: Slot<"float32">;
  readonly returns: Slot<"float32">;
};

export interface RolloutShape {
  readonly nSteps: number;
  readonly nEnvs: number;
  readonly masked: boolean;
  /** For a recurrent policy: the most steps in a sequence. By default each env's are one. */
  readonly sequenceLength?: number;
}

/** `nSteps` steps of `nEnvs` envs, stored where the update's programs read them. */
export class RolloutBuffer implements Trajectories {
  readonly nSteps: number;
  readonly nEnvs: number;
  readonly size: number;
  /** Present for a recurrent policy. */
  readonly sequences: Sequences | undefined;
  readonly inputs: PolicyInputs;
  readonly slots: RolloutSlots;
  /** With γ V(final observation) added where a time limit cut an episode. */
  readonly rewards: Float32Array;
  readonly dones: Uint8Array;
  readonly values: Float32Array;
  readonly lastValues: Float32Array;
  /** Absent until `keepWeights`, while every row counts alike. */
  weightSlot: Slot<"float32"> | undefined;
  /** Among many agents: how many steps of each env are real. The rest have weight 0. */
  filled: Int32Array | undefined;
  /** The steps stored so far. */
  position = 0;
  readonly #masked: boolean;
  readonly #slotList: Slot[];
  readonly #engine: Engine;
  readonly #spaces: Spaces;
  /** These are kept only once a program has asked for them. */
  #envRewards: Slot<"float32"> | undefined;
  #terminated: Slot<"float32"> | undefined;
  #nextInputs: PolicyInputs | undefined;

  constructor(engine: Engine, spaces: InputShape, shape: RolloutShape) {
    const { nSteps, nEnvs, masked, sequenceLength = nSteps } = shape;
    const size = nSteps * nEnvs;
    const columns = {
      actions: engine.slot([size, actionSize(spaces.actionSpace)]),
      oldLogProbs: engine.slot([size]),
      oldValues: engine.slot([size]),
      advantages: engine.slot([size]),
      returns: engine.slot([size]),
    };
    this.nSteps = nSteps;
    this.nEnvs = nEnvs;
    this.size = size;
    this.sequences = spaces.stateSize ? cutSequences(nSteps, sequenceLength) : undefined;
    const states = nEnvs * (this.sequences?.firstSteps.length ?? 0);
    this.inputs = new PolicyInputs(engine, spaces, size, masked, states);
    this.slots = { input: this.inputs.slots, ...columns };
    this.rewards = new Float32Array(size);
    this.dones = new Uint8Array(size);
    this.values = columns.oldValues.data;
    this.lastValues = new Float32Array(nEnvs);
    this.#engine = engine;
    this.#spaces = { observationSpace: spaces.observationSpace, actionSpace: spaces.actionSpace };
    this.#masked = masked;
    this.#slotList = [
      ...this.inputs.list,
      ...Object.values(this.inputs.slots.memory ?? {}),
      ...Object.values(columns),
    ];
  }

  /** What to look at when training diverges. */
  get evidence(): Evidence {
    const observations = this.slots.input.observations.map((slot) => slot.data);
    return { rewards: this.rewards, observations };
  }

  get weights(): Float32Array | undefined {
    return this.weightSlot?.data;
  }

  /** From now on, has a weight for each row. They begin as 1. */
  keepWeights(): Float32Array {
    if (!this.weightSlot) this.#slotList.push((this.weightSlot = this.#engine.slot([this.size])));
    return this.weightSlot.data.fill(1);
  }

  /** From now on, keeps the rewards as the envs gave them. */
  keepEnvRewards(): Slot<"float32"> {
    if (!this.#envRewards) this.#slotList.push((this.#envRewards = this.#engine.slot([this.size])));
    return this.#envRewards;
  }

  /** From now on, keeps a 1 for each step that led to an end state. */
  keepTerminated(): Slot<"float32"> {
    if (!this.#terminated) this.#slotList.push((this.#terminated = this.#engine.slot([this.size])));
    return this.#terminated;
  }

  /** From now on, keeps the observations that each step led to. */
  keepNextInputs(): PolicyInputs {
    if (this.#nextInputs) return this.#nextInputs;
    this.#nextInputs = new PolicyInputs(this.#engine, this.#spaces, this.size, false);
    this.#slotList.push(...this.#nextInputs.list);
    return this.#nextInputs;
  }

  /** Stores what was asked for of the step at `position`. */
  storeOutcome({ rewards, observations, dones, terminated, infos }: VecStepResult): void {
    const first = this.position * this.nEnvs;
    this.#envRewards?.data.set(rewards, first);
    if (this.#terminated) {
      for (let env = 0; env < this.nEnvs; env++)
        this.#terminated.data[first + env] = +terminated[env];
    }
    if (!this.#nextInputs) return;
    const columns = this.#nextInputs.list.map(({ data }) => data);
    columns.forEach((data, i) =>
      data.set(observations.columns[i], (first * data.length) / this.size),
    );
    dones.forEach((done, env) => {
      if (done) observations.space.write(infos[env].terminalObservation, columns, first + env);
    });
  }

  /** Puts other rewards in place of the envs'. Call `finish` afterwards. */
  replaceRewards(rewards: Float32Array): void {
    const { data } = this.keepEnvRewards();
    for (let row = 0; row < this.size; row++) this.rewards[row] += rewards[row] - data[row];
    data.set(rewards);
  }

  /** Stores what the policy remembers as it takes the step at `position`. */
  storeMemory({ state, episodeStarts }: MemorySlots): void {
    const stored = this.slots.input.memory!;
    const { firstSteps } = this.sequences!;
    const sequence = Math.ceil((this.position * firstSteps.length) / this.nSteps);
    stored.episodeStarts.data.set(episodeStarts.data, this.position * this.nEnvs);
    if (firstSteps[sequence] !== this.position) return;
    stored.state.data.set(state.data, sequence * state.data.length);
  }

  /** Once `lastValues` is set: makes the rollout ready for an update, and the buffer for reuse. */
  finish(gamma: number, gaeLambda: number): void {
    this.filled?.forEach((count, env) => {
      const weights = this.weights!;
      for (let row = count * this.nEnvs + env; row < this.size; row += this.nEnvs) weights[row] = 0;
    });
    gae(this, gamma, gaeLambda, this.slots.advantages.data, this.slots.returns.data);
    uploadAll(this.#slotList);
    this.position = 0;
  }

  getState(): Serializable {
    const { nSteps, nEnvs, position } = this;
    const filled = this.columns().map(
      ([name, data]) => [name, data.slice(0, (data.length / nSteps) * position)] as const,
    );
    const memory = this.sequences && {
      sequences: this.sequences.firstSteps.length,
      states: this.slots.input.memory!.state.data.slice(0, this.#statesStored),
    };
    return {
      nSteps,
      nEnvs,
      masked: this.#masked,
      position,
      ...memory,
      ...Object.fromEntries(filled),
    };
  }

  /** Steps that were collected for a rollout of another shape are dropped. */
  setState(saved: SavedState): void {
    const { nSteps, nEnvs } = this;
    if (saved.count("nSteps") !== nSteps || saved.count("nEnvs") !== nEnvs) return;
    if (saved.flag("masked") !== this.#masked) return;
    if (this.sequences && saved.count("sequences") !== this.sequences.firstSteps.length) return;
    if (this.#askedFor().some(([name]) => !saved.has(name))) return;
    this.position = saved.count("position", nSteps);
    const { memory } = this.slots.input;
    if (memory) saved.copyInto("states", memory.state.data, this.#statesStored);
    for (const [name, data] of this.columns()) {
      saved.copyInto(name, data, (data.length / nSteps) * this.position);
    }
  }

  /** The floats of state that belong to the steps stored so far. */
  get #statesStored(): number {
    const begun = this.sequences!.firstSteps.filter((step) => step < this.position).length;
    return begun * this.nEnvs * this.slots.input.memory!.state.shape[1];
  }

  /** All that is stored with a row for each step, by name. */
  columns(): [string, TypedArray][] {
    const starts = this.slots.input.memory?.episodeStarts.data;
    return [
      ...(starts ? [["episodeStarts", starts] as [string, TypedArray]] : []),
      ...this.inputs.list.map((slot, i): [string, TypedArray] => [`input${i}`, slot.data]),
      ["actions", this.slots.actions.data],
      ["logProbs", this.slots.oldLogProbs.data],
      ["values", this.values],
      ["rewards", this.rewards],
      ["dones", this.dones],
      ...this.#askedFor(),
    ];
  }

  #askedFor(): [string, TypedArray][] {
    const next = (this.#nextInputs?.list ?? []).map(({ data }, i): [string, TypedArray] => [
      `next${i}`,
      data,
    ]);
    if (this.#terminated) next.push(["terminated", this.#terminated.data]);
    return this.#envRewards ? [["envRewards", this.#envRewards.data], ...next] : next;
  }
}

/** Refuses a rollout that cannot fit in memory or in a program, before anything is allocated. */
export function checkRolloutFits(
  spaces: InputShape,
  nSteps: number,
  nEnvs: number,
  sequenceLength = nSteps,
): void {
  if (spaces.stateSize && sequenceLength > MAX_SEQUENCE_LENGTH) {
    throw new OptionError(
      `nSteps is ${nSteps}, but this algorithm trains a recurrent policy on each env's steps as one ` +
        `sequence, of at most ${MAX_SEQUENCE_LENGTH}. Lower nSteps and use more envs, or use PPO2 or A2C.`,
    );
  }
  const memoryBytes = spaces.stateSize ? 4 + (4 * spaces.stateSize) / sequenceLength : 0;
  // Six floats and a flag per row, and its place in the shuffled order.
  const rowBytes = observationBytes(spaces) + memoryBytes + 4 * actionSize(spaces.actionSpace) + 29;
  const limit = Math.min(MAX_BYTES, machineMemory());
  if (nSteps * nEnvs * rowBytes <= limit) return;
  throw new OptionError(
    `A rollout of ${nSteps} steps from each of ${nEnvs} envs takes ` +
      `${inGib(nSteps * nEnvs * rowBytes)}, but at most ${inGib(limit)} fit in memory. Lower ` +
      `nSteps to ${Math.floor(limit / nEnvs / rowBytes)} or less, or use fewer envs.`,
  );
}
