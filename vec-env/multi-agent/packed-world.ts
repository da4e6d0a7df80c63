import { maskedChoices } from "../../core/acting/action-masks.js";
import { Batch, EnvError, andThen, inspect } from "../../core/index.js";
import type { SpaceValue, TypedArray } from "../../core/index.js";
import { FLOAT32_NUMBER, LARGEST_FLOAT32 } from "../../core/non-finite.js";
import type { Awaitable, Env, Frame, ResetOptions, ResetResult, StepResult } from "../env.js";
import {
  checkInfo,
  checkMaskMethod,
  writeMask,
  writeObservation,
} from "../stepping/env-results.js";
import { TRUNCATED } from "../stepping/step-buffers.js";
import type { MultiAgentEnv, MultiAgentStep } from "./multi-agent-env.js";
import { Roster, type SeatEvents } from "./roster.js";
import { ACTING, REWARDS, WorldLayout, rolesOf } from "./world-layout.js";
import type { RoleJson, RoleLayout } from "./world-layout.js";

type Packed = Record<string, TypedArray>;

/** What is rare in a step, and so travels as its info. */
export type WorldEvents = {
  ends?: { seat: number; flags: number; observation: SpaceValue; mask?: Uint8Array }[];
  births?: { seat: number; id: string; team: string | number; reward: number }[];
  infos?: { seat: number; info: object }[];
};

type State = { world: unknown; ids: (string | null)[]; steps: number; columns: TypedArray[] };

/** One seat's place in the columns of its role. */
interface Seat {
  readonly role: RoleLayout;
  readonly row: number;
  readonly columns: readonly TypedArray[];
  readonly mask: Uint8Array | undefined;
  readonly choices: number[];
}

/**
 * A world posing as an env of one agent, whose episode is a whole game. So every kind of VecEnv can
 * run, seed, save and restart it. `MultiAgentVecEnv` takes the results apart again.
 */
export class PackedWorld implements Env<Packed, Packed> {
  /** Named as a wrapper's is, so that `getAttr` and its like reach it. */
  readonly env: MultiAgentEnv;
  readonly worldRoles: readonly RoleJson[];
  readonly layout: WorldLayout;
  readonly observationSpace;
  readonly actionSpace;
  readonly roster: Roster;
  /** Those of its observation. A step changes them in place. */
  readonly columns: readonly TypedArray[];
  readonly #observation: Packed;
  readonly #seats: readonly Seat[];
  readonly #actionColumns: TypedArray[] = [];
  #events: WorldEvents | undefined;

  constructor(world: MultiAgentEnv) {
    checkMaskMethod(world as unknown as Env);
    this.env = world;
    this.worldRoles = rolesOf(world);
    const layout = (this.layout = new WorldLayout(this.worldRoles));
    this.observationSpace = layout.observationSpace;
    this.actionSpace = layout.actionSpace;
    const columns = (this.columns = new Batch(layout.observationSpace, 1).columns);
    this.#observation = layout.observationSpace.assemble([...columns]) as Packed;
    this.#seats = layout.roles.flatMap((role) => seatsOf(role, columns));
    this.roster = new Roster(layout.seats, this.#seatEvents);
  }

  reset(options?: ResetOptions): Awaitable<ResetResult<Packed>> {
    return andThen(this.env.reset(options), this.#afterReset);
  }

  step(packed: Packed): Awaitable<StepResult<Packed>> {
    const { keys } = this.actionSpace;
    for (let i = 0; i < keys.length; i++) this.#actionColumns[i] = packed[keys[i]];
    const acting = this.columns[ACTING];
    const actions: Record<string, unknown> = {};
    for (let seat = 0; seat < acting.length; seat++) {
      if (acting[seat] === 0) continue;
      const { role, row } = this.#seats[seat];
      const action = role.actionSpace.read(this.#actionColumns, row, role.actionColumn);
      actions[this.roster.ids[seat]!] = action;
    }
    return andThen(this.env.step(actions), this.#afterStep);
  }

  render(): Awaitable<Frame | void> {
    return this.env.render?.();
  }

  close(): Awaitable<void> {
    return this.env.close?.();
  }

  getState(): Awaitable<State | undefined> {
    if (!this.env.getState || !this.env.setState) return undefined;
    return andThen(this.env.getState(), (world) => {
      const ids = this.roster.ids.map((id) => id ?? null);
      const columns = this.columns.map((column) => column.slice());
      return world === undefined ? undefined : { world, ids, steps: this.roster.steps, columns };
    });
  }

  setState(state: unknown): Awaitable<void> {
    const { world, ids, steps, columns } = state as State;
    if (!this.env.setState) throw new EnvError("It has no setState().");
    this.roster.restore(ids, steps);
    this.columns.forEach((column, i) => column.set(columns[i]));
    return this.env.setState(world);
  }

  readonly #afterReset = (result: MultiAgentStep): ResetResult<Packed> => {
    // So that an earlier game leaves no trace. A policy must be able to choose in an empty seat too.
    for (const column of this.columns) column.fill(0);
    for (const { observationSpace, observationColumn, maskSize, maskColumn } of this.layout.roles) {
      if (maskSize > 0) this.columns[maskColumn].fill(1);
      observationSpace.leaves.forEach(({ space }, leaf) => {
        if (space.type === "Discrete") this.columns[observationColumn + leaf].fill(space.start);
      });
    }
    this.#events = undefined;
    this.roster.begin(result);
    return { observation: this.#observation, info: this.#eventsWith(result.infos) };
  };

  readonly #afterStep = (result: MultiAgentStep): StepResult<Packed> => {
    const rewards = this.columns[REWARDS];
    const acting = this.columns[ACTING];
    for (let seat = 0; seat < acting.length; seat++) rewards[seat] = acting[seat] = 0;
    this.#events = undefined;
    const before = result?.infos && [...this.roster.ids];
    this.roster.advance(result);
    return {
      observation: this.#observation,
      reward: 0,
      terminated: this.roster.isEmpty,
      truncated: false,
      info: this.#eventsWith(result.infos, before),
    };
  };

  /** Where a seat changes hands, the info of the life that ended is the one that is kept. */
  #eventsWith(infos: MultiAgentStep["infos"], before?: (string | undefined)[]): object | undefined {
    for (let seat = 0; infos && seat < this.#seats.length; seat++) {
      const id = before?.[seat] ?? this.roster.ids[seat];
      const info = id !== undefined && Object.hasOwn(infos, id) ? infos[id] : undefined;
      if (info === undefined || info === null) continue;
      checkInfo(info);
      ((this.#events ??= {}).infos ??= []).push({ seat, info });
    }
    return this.#events;
  }

  readonly #seatEvents: SeatEvents = {
    reward: (seat, reward) => void (this.columns[REWARDS][seat] = reward),
    end: (seat, flags, given) => {
      const { role, row, columns } = this.#seats[seat];
      if (given !== undefined) observe(this.#seats[seat], given);
      const observation = role.observationSpace.read(columns, row);
      const mask = flags === TRUNCATED ? this.#lastMask(seat) : undefined;
      ((this.#events ??= {}).ends ??= []).push({ seat, flags, observation, mask });
    },
    seatsFor: (id) => {
      const name = this.env.role?.(id) ?? "";
      for (const role of this.layout.roles) if (role.name === name) return role.seats;
      const names = this.layout.roles.map((role) => role.name).join(", ");
      throw new EnvError(`role() returned ${inspect(name)} but must return one of ${names}.`);
    },
    birth: (seat, id, reward) => {
      const team = this.env.team ? this.env.team(id) : id;
      if (typeof team !== "string" && !Number.isFinite(team))
        throw new EnvError(`team() returned ${inspect(team)} but must return a name or a number.`);
      ((this.#events ??= {}).births ??= []).push({ seat, id, team, reward });
    },
    turn: (seat, id, observation) => {
      const place = this.#seats[seat];
      observe(place, observation);
      if (place.mask) writeMask(this.env.actionMask!(id), place.choices, place.mask);
      this.columns[ACTING][seat] = 1;
    },
  };

  /** A value is bootstrapped from where a life was cut, and must count only allowed actions. */
  #lastMask(seat: number): Uint8Array | undefined {
    const { choices, mask } = this.#seats[seat];
    if (!mask) return undefined;
    const last = new Uint8Array(mask.length);
    try {
      writeMask(this.env.actionMask!(this.roster.ids[seat]!), choices, last);
      return last;
    } catch {
      // A world owes no mask once a life is over.
      return last.fill(1);
    }
  }
}

function seatsOf(role: RoleLayout, all: readonly TypedArray[]): Seat[] {
  const { maskSize, maskColumn } = role;
  const columns = all.slice(role.observationColumn, maskColumn);
  const choices = maskSize > 0 ? maskedChoices(role.actionSpace) : [];
  const maskOf = (row: number): Uint8Array =>
    all[maskColumn].subarray(row * maskSize, (row + 1) * maskSize) as Uint8Array;
  return Array.from({ length: role.maxAgents }, (_, row) => {
    return { role, row, columns, choices, mask: maskSize > 0 ? maskOf(row) : undefined };
  });
}

function observe({ role, row, columns }: Seat, observation: unknown): void {
  writeObservation(observation, role.observationSpace, columns, row);
  for (let leaf = 0; leaf < columns.length; leaf++) {
    const column = columns[leaf];
    if (!(column instanceof Float32Array || column instanceof Float64Array)) continue;
    const size = column.length / role.maxAgents;
    for (let i = row * size, end = i + size; i < end; i++) {
      if (Math.abs(column[i]) <= LARGEST_FLOAT32) continue;
      throw new EnvError(
        `Its observation has ${column[i]} at element ${i % size}, which must be ${FLOAT32_NUMBER}.`,
      );
    }
  }
}
