import { andThen, copyRow } from "../../../core/index.js";
import type { Batch, Serializable, TypedArray } from "../../../core/index.js";
import type { Awaitable } from "../../../vec-env/env.js";
import { hasOutcome, type VecStepResult } from "../../../vec-env/vec-env.js";
import { RolloutBuffer } from "../../buffers/rollout-buffer.js";
import type { SavedState } from "../../storage/saved-state.js";
import { RolloutCollector, type CollectorSetup } from "./rollout-collector.js";

/** One column of a step on its way into the rollout. What is known as an agent acts is `held`. */
interface Column {
  readonly name: string;
  readonly width: number;
  readonly step: TypedArray;
  readonly held: TypedArray | undefined;
  readonly stored: TypedArray;
}

/**
 * Collects from many agents. Its base fills a buffer of one step, for all rows. From there an action
 * is held until its outcome is known, across updates if need be, and then joins those of its seat.
 * So each seat's steps lie side by side, as an env's do, and a rollout is full when one seat's are.
 */
export class AgentCollector extends RolloutCollector {
  readonly #setup: CollectorSetup;
  readonly #step: RolloutBuffer;
  readonly #rollout: RolloutBuffer;
  readonly #filled: Int32Array;
  /** 1 where an action awaits its outcome. */
  readonly #waiting: Uint8Array;
  #columnList: Column[] | undefined;
  readonly #heldValues: Float32Array;
  readonly #heldState: Float32Array | undefined;
  #steps = 0;

  constructor(setup: CollectorSetup, rollout: RolloutBuffer) {
    const { engine, policy, nEnvs, masked } = setup;
    const step = new RolloutBuffer(engine, policy, { nSteps: 1, nEnvs, masked });
    super(setup, step);
    this.#setup = setup;
    this.#step = step;
    this.#rollout = rollout;
    this.#filled = rollout.filled = new Int32Array(nEnvs);
    this.#waiting = new Uint8Array(nEnvs);
    this.#heldValues = new Float32Array(nEnvs);
    this.#heldState = step.slots.input.memory?.state.data.slice();
    rollout.keepWeights();
  }

  override get isFull(): boolean {
    return this.#rollout.position === this.#rollout.nSteps;
  }

  override act(): Awaitable<Batch> {
    if (this.#steps === 0) this.#clear();
    return andThen(super.act(), this.#hold);
  }

  override store(result: VecStepResult): Awaitable<void> {
    return andThen(super.store(result), () => this.#addOutcomes(result));
  }

  override async cutEpisodes(): Promise<void> {
    if (this.hasBegun) {
      await super.finish();
      const { rewards, dones, nEnvs } = this.#rollout;
      this.#filled.forEach((count, seat) => {
        const row = (count - 1) * nEnvs + seat;
        if (count === 0 || dones[row]) return;
        rewards[row] += this.#setup.options().gamma * this.#nextValue(seat);
        dones[row] = 1;
      });
    }
    this.#waiting.fill(0);
    this.memory?.setStarts(true);
  }

  override finish(): Awaitable<void> {
    return andThen(super.finish(), () => {
      const rollout = this.#rollout;
      const { gamma, gaeLambda = 1 } = this.#setup.options();
      for (let seat = 0; seat < rollout.nEnvs; seat++)
        rollout.lastValues[seat] = this.#nextValue(seat);
      this.#pad();
      rollout.weights!.fill(1);
      rollout.finish(gamma, gaeLambda);
      this.#steps = 0;
    });
  }

  override getState(): Serializable {
    const arrays = this.#arrays().map(([name, data]) => [name, data.slice()] as const);
    const agents = { steps: this.#steps, rollout: this.#rollout.getState() };
    return {
      ...(super.getState() as object),
      agents: { ...agents, ...Object.fromEntries(arrays) },
    };
  }

  /** What was collected from other worlds, or for a rollout of another shape, is dropped. */
  override setState(saved: SavedState): void {
    const own = saved.has("agents") ? saved.part("agents") : undefined;
    const rollout = this.#rollout;
    if (!own || own.part("rollout").count("nEnvs") !== rollout.nEnvs) return;
    if (own.part("rollout").flag("masked") !== this.#setup.masked) return;
    for (const [name, data] of this.#arrays()) own.copyInto(name, data);
    rollout.setState(own.part("rollout"));
    const { position } = rollout;
    this.#steps = position === own.part("rollout").count("position") ? own.count("steps") : 0;
    this.#filled.forEach(
      (count, seat) => (this.#filled[seat] = Math.max(0, Math.min(count, position))),
    );
    super.setState(saved);
  }

  protected override get stepsTaken(): number {
    return this.#steps;
  }

  /** Programs ask for columns as they are compiled, which is after this is made. */
  get #columns(): Column[] {
    if (this.#columnList) return this.#columnList;
    const stored = new Map(this.#rollout.columns());
    if (stored.has("envRewards")) this.#step.keepEnvRewards();
    if (stored.has("terminated")) this.#step.keepTerminated();
    if (stored.has("next0")) this.#step.keepNextInputs();
    return (this.#columnList = this.#step.columns().map(([name, step]) => {
      const isOutcome = /^(rewards|dones|terminated|envRewards|next)/.test(name);
      const held = name === "values" ? this.#heldValues : isOutcome ? undefined : step.slice();
      return { name, step, held, width: step.length / this.#step.nEnvs, stored: stored.get(name)! };
    }));
  }

  #arrays(): [string, TypedArray][] {
    const held = this.#columns.flatMap(({ name, held }) => (held ? [[name, held]] : []));
    const state = this.#heldState ? [["state", this.#heldState]] : [];
    const own = [...held, ...state, ["filled", this.#filled], ["waiting", this.#waiting]];
    return own as [string, TypedArray][];
  }

  /** So that no checkpoint depends on what an earlier rollout left. */
  #clear(): void {
    for (const { stored } of this.#columns) stored.fill(0);
    this.#rollout.slots.input.memory?.state.data.fill(0);
    this.#filled.fill(0);
  }

  readonly #hold = (actions: Batch): Batch => {
    const acting = this.acting!;
    const state = this.#heldState;
    for (const { held, step, width } of this.#columns)
      if (held) copyRows(held, step, width, acting);
    if (state) copyRows(state, this.memory!.slots.state.data, state.length / acting.length, acting);
    for (let seat = 0; seat < acting.length; seat++) this.#waiting[seat] |= acting[seat];
    return actions;
  };

  #addOutcomes(result: VecStepResult): void {
    const rollout = this.#rollout;
    const { nEnvs } = rollout;
    const columns = this.#columns;
    for (let seat = 0; seat < nEnvs; seat++) {
      if (this.#waiting[seat] === 0 || !hasOutcome(result, seat)) continue;
      const position = this.#filled[seat]++;
      for (let i = 0; i < columns.length; i++) {
        const { stored, held, step, width } = columns[i];
        copyRow(stored, position * nEnvs + seat, held ?? step, seat, width);
      }
      if (this.#heldState) this.#storeState(seat, position);
      if (position >= rollout.position) rollout.position = position + 1;
      this.#waiting[seat] = 0;
    }
    this.#step.position = 0;
    this.#steps++;
  }

  #storeState(seat: number, position: number): void {
    const { sequences, nEnvs, slots } = this.#rollout;
    const { data, shape } = slots.input.memory!.state;
    const sequence = sequences!.firstSteps.indexOf(position);
    if (sequence >= 0) copyRow(data, sequence * nEnvs + seat, this.#heldState!, seat, shape[1]);
  }

  /** After the base's `finish`: the value of what a seat's last stored step led to. */
  #nextValue(seat: number): number {
    return this.#waiting[seat] ? this.#heldValues[seat] : this.#step.lastValues[seat];
  }

  /** Rows of weight 0 repeat real ones, so that whatever is computed from them is finite. */
  #pad(): void {
    const { nEnvs, size } = this.#rollout;
    const isReal = (row: number): boolean => row < this.#filled[row % nEnvs] * nEnvs;
    const columns = this.#columns;
    for (let row = 0, real = -1; row < size; row++) {
      if (isReal(row)) continue;
      // The rows of one seat, which is quick however few are real. Then those of the next.
      real = real >= 0 && isReal(real + nEnvs) ? real + nEnvs : (real + 1) % nEnvs;
      while (!isReal(real)) real = (real + 1) % nEnvs;
      for (const { stored, width } of columns) copyRow(stored, row, stored, real, width);
    }
  }
}

function copyRows(to: TypedArray, from: TypedArray, width: number, flags: Uint8Array): void {
  if (!flags.includes(0)) return to.set(from);
  for (let row = 0; row < flags.length; row++) if (flags[row]) copyRow(to, row, from, row, width);
}
