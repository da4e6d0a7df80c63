import { Batch, UsageError, andThen, copyInto } from "../../core/index.js";
import type { Serializable } from "../../core/index.js";
import { checkActingRows } from "../stepping/write-actions.js";
import type { VecEnv, VecResetOptions, VecStepResult } from "../vec-env.js";
import { packState, unpackState } from "../wrappers/wrapper-state.js";
import type { Mover } from "./players.js";
import { Seats } from "./seats.js";
import { WorldLayout, type RoleJson } from "./world-layout.js";

/** A role whose model is in `learn`. */
interface Learner {
  /** Brings the model and the worlds to one place. */
  prepare?: () => Promise<void>;
  /** Whether another has reset the worlds for it. */
  isReset?: boolean;
  /** Its step, while it waits for the others' actions. */
  step?: (result: Promise<VecStepResult>) => void;
}

type State = { roles: Serializable[] | null; players: Serializable[]; revision: number };

/** Packed worlds, as the VecEnvs of their roles share them. They step once every role has moved. */
export class Worlds {
  readonly packed: VecEnv;
  readonly roles: readonly Seats[];
  /** Who plays a role that is not learning: one that the user fixed, or else its latest model. */
  readonly fixed = new Map<Seats, Mover>();
  readonly standIns = new Map<Seats, Mover>();
  /** The calls on a world that its owner still holds. */
  ownerMoves: { readonly count: number } = { count: 0 };
  readonly #actions: Batch;
  readonly #learners = new Map<Seats, Learner>();
  #start: { promise: Promise<void>; begin(): void } | undefined;
  #hasStarted = false;
  /** What takes the packed worlds' revision to ours. */
  #shift = 0;

  constructor(packed: VecEnv, roles: readonly RoleJson[]) {
    const layout = new WorldLayout(roles);
    this.packed = packed;
    this.roles = layout.roles.map((role) => new Seats(layout, role, packed.numEnvs));
    this.#actions = new Batch(packed.actionSpace, packed.numEnvs);
  }

  /** Where there are roles it is part of the state, so that models which were saved together go on together. */
  get revision(): number {
    return this.packed.revision + this.#shift + this.ownerMoves.count;
  }

  async reset(seats: Seats, options?: VecResetOptions): Promise<Batch> {
    const learner = this.#learners.get(seats);
    if (learner?.isReset) learner.isReset = false;
    else {
      this.#begin(await this.packed.reset(options));
      for (const other of this.#learners.values()) other.isReset = other !== learner;
    }
    return seats.latest!;
  }

  step(seats: Seats, actions: Batch): Promise<VecStepResult> {
    this.#write(seats, actions);
    if (this.roles.length === 1) return this.packed.step(this.#actions).then(this.#advanceOnly);
    const learner = this.#learners.get(seats);
    if (!learner) {
      if (this.#learners.size > 0) throw new UsageError("These worlds are in use by learn().");
      return this.#stepAll([seats]).then(([result]) => result);
    }
    return new Promise((resolve) => {
      learner.step = resolve;
      this.#stepIfReady();
    });
  }

  /** Call it as a model's `learn` begins. Models that begin in the same turn learn together. */
  join(seats: Seats): void {
    if (this.#hasStarted || this.#learners.has(seats)) {
      throw new UsageError(
        "Another model is learning in these worlds. Models of different roles can learn together " +
          "if they start together, as in await Promise.all([a.learn(n), b.learn(n)]).",
      );
    }
    this.#learners.set(seats, {});
  }

  /** Settles once every learner has been prepared, one after another. */
  start(seats: Seats, prepare: () => Promise<void>): Promise<void> {
    this.#learners.get(seats)!.prepare = prepare;
    if (!this.#start) {
      let begin!: () => void;
      const promise = new Promise<void>((resolve) => (begin = resolve));
      this.#start = { begin, promise: promise.then(() => this.#prepareAll()) };
    }
    const { promise } = this.#start;
    this.#startIfReady();
    return promise;
  }

  leave(seats: Seats): void {
    this.#learners.delete(seats);
    if (this.#learners.size === 0) [this.#start, this.#hasStarted] = [undefined, false];
    else if (this.#hasStarted) this.#stepIfReady();
    else this.#startIfReady();
  }

  async getState(): Promise<Serializable> {
    const inner = await this.packed.getState();
    const roles = this.roles[0].latest ? this.roles.map((seats) => seats.getState()) : null;
    const players = this.roles.map((seats) => this.fixed.get(seats)?.getState?.() ?? null);
    return inner && packState(this, { roles, players, revision: this.#savedRevision }, inner);
  }

  async setState(seats: Seats, state: Serializable): Promise<Batch> {
    const { own, inner } = unpackState(this, state);
    const { roles, players, revision } = Object(own) as Partial<State>;
    const restorers = roles !== null && this.roles.map((one, i) => one.restorer(roles?.[i]));
    const packed = await this.packed.setState(inner);
    if (restorers) for (const restore of restorers) restore(packed);
    else this.#begin(packed);
    this.roles.forEach((one, i) => players?.[i] && this.fixed.get(one)?.setState?.(players[i]));
    if (Number.isSafeInteger(revision)) this.#shift += revision! - this.revision;
    for (const learner of this.#learners.values()) learner.isReset = false;
    return seats.latest!;
  }

  get #savedRevision(): number | undefined {
    return this.roles.length > 1 ? this.revision : undefined;
  }

  #begin(packed: Batch): void {
    for (const seats of this.roles) seats.begin(packed, this.packed.resetInfos);
  }

  #write(seats: Seats, actions: Batch): void {
    const { actionSpace, actionColumn } = seats.role;
    if (seats.latest) checkActingRows(actionSpace, actions, seats.latest.acting!);
    for (let leaf = 0; leaf < actions.columns.length; leaf++)
      copyInto(this.#actions.columns[actionColumn + leaf], actions.columns[leaf]);
  }

  readonly #advanceOnly = (packed: VecStepResult): VecStepResult => this.roles[0].advance(packed);

  #startIfReady(): void {
    if ([...this.#learners.values()].every(({ prepare }) => prepare)) this.#start?.begin();
  }

  /** One that cannot go on where the worlds are resets them, and the others must then follow. */
  async #prepareAll(): Promise<void> {
    this.#hasStarted = true;
    const seen = new Map<Learner, number>();
    for (let isSettled = false; !isSettled;) {
      isSettled = true;
      for (const learner of this.#learners.values()) {
        if (seen.get(learner) === this.revision) continue;
        await learner.prepare!();
        seen.set(learner, this.revision);
        isSettled = false;
      }
    }
  }

  #stepIfReady(): void {
    const learners = [...this.#learners.values()];
    if (!learners.every(({ step }) => step)) return;
    const results = this.#stepAll([...this.#learners.keys()]);
    learners.forEach((learner, i) => {
      learner.step!(results.then((all) => all[i]));
      learner.step = learner.isReset = undefined;
    });
  }

  /** Gives the results of the roles that have `moved`. */
  async #stepAll(moved: readonly Seats[]): Promise<VecStepResult[]> {
    for (const seats of this.roles) {
      if (moved.includes(seats) || !seats.latest) continue;
      const mover = this.fixed.get(seats) ?? this.standIns.get(seats);
      if (!mover) {
        const { name } = seats.role;
        throw new UsageError(
          `Nobody plays the role "${name}". Give a model env.role("${name}"), or make the worlds ` +
            `with { players: { ${name}: player } }, where the player is a model or a function.`,
        );
      }
      await andThen(mover.move(seats.latest), (actions) => this.#write(seats, actions));
    }
    const packed = await this.packed.step(this.#actions);
    const results = this.roles.map((seats) => seats.advance(packed));
    return moved.map((seats) => results[this.roles.indexOf(seats)]);
  }
}
