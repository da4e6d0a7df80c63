import { Batch, UsageError, isList } from "../../core/index.js";
import type { Serializable, SpaceValue, TypedArray } from "../../core/index.js";
import type { SeatedAgent } from "../../core/batch.js";
import type { Info } from "../env.js";
import { copyInfo } from "../stepping/env-slot.js";
import { TERMINATED, TRUNCATED, now } from "../stepping/step-buffers.js";
import type { VecInfo, VecStepResult } from "../vec-env.js";
import type { WorldEvents } from "./packed-world.js";
import { ACTING, REWARDS, type RoleLayout, type WorldLayout } from "./world-layout.js";

/** What is counted for each life: rewards since its last action, and its episode's statistics. */
const [EARNED, TOTAL, LENGTH, COUNTS] = [0, 1, 2, 3];

type State = {
  agents: (SeatedAgent | null)[];
  counts: Float64Array;
  seconds: Float64Array;
  starts: boolean[];
  games: number[];
};

/** The seats of one role in all worlds, a row for each. It turns steps of packed worlds into theirs. */
export class Seats {
  readonly role: RoleLayout;
  readonly size: number;
  /** The last observations. */
  latest: Batch | undefined;
  resetInfos: Info[];
  readonly #layout: WorldLayout;
  readonly #counts: Float64Array;
  readonly #bornAt: Float64Array;
  #games: number[];
  /** Batches share it, so it is copied before a change. */
  #agents: (SeatedAgent | undefined)[];
  #isShared = false;
  #starts: boolean[] = [];

  constructor(layout: WorldLayout, role: RoleLayout, numWorlds: number) {
    this.#layout = layout;
    this.role = role;
    this.size = numWorlds * role.maxAgents;
    this.#counts = new Float64Array(this.size * COUNTS);
    this.#bornAt = new Float64Array(this.size);
    this.#games = new Array<number>(numWorlds).fill(0);
    this.#agents = [];
    this.resetInfos = Array.from({ length: this.size }, () => ({}));
  }

  begin(packed: Batch, events: readonly WorldEvents[]): Batch {
    this.#agents = new Array<undefined>(this.size).fill(undefined);
    this.#starts = new Array<boolean>(this.size).fill(false);
    this.#games.fill(0);
    this.#counts.fill(0);
    const infos = (this.resetInfos = this.resetInfos.map(() => ({})));
    events.forEach((one, world) => {
      this.#addBirths(world, one);
      this.#forRows(world, one.infos, (row, { info }) => (infos[row] = info));
    });
    return this.#observe(packed);
  }

  /** A reward is held back until the agent's next turn or its end, where it joins its action. */
  advance(packed: VecStepResult): VecStepResult {
    const { size } = this;
    const { maxAgents, seats } = this.role;
    const counts = this.#counts;
    const acted = this.latest!.acting!;
    const result = emptyResult(size);
    this.#starts = new Array<boolean>(size).fill(false);
    for (let world = 0; world < packed.dones.length; world++) {
      const info = packed.infos[world];
      const last = packed.dones[world] ? Object.values(info.terminalObservation!) : undefined;
      const rewards = (last?.[REWARDS] ?? packed.observations.columns[REWARDS]) as TypedArray;
      const first = (last ? 0 : world * this.#layout.seats) + seats[0];
      for (let i = 0, row = world * maxAgents; i < maxAgents; i++, row++) {
        // The step in which a worker failed never happened.
        const reward = last && info.workerFault !== undefined ? 0 : rewards[first + i];
        counts[row * COUNTS + EARNED] += reward;
        counts[row * COUNTS + TOTAL] += reward;
        counts[row * COUNTS + LENGTH] += acted[row];
      }
      const events = info as WorldEvents;
      if (events.infos || events.ends) this.#addEnds(world, events, result);
      if (last) this.#endGame(world, last as TypedArray[], info, result);
      else if (events.births) this.#addBirths(world, events);
    }
    const { acting } = (result.observations = this.#observe(packed.observations));
    for (let row = 0; row < size; row++) {
      if (acting![row] === 0 || this.#starts[row]) continue;
      result.rewards[row] = counts[row * COUNTS + EARNED];
      counts[row * COUNTS + EARNED] = 0;
    }
    return result;
  }

  getState(): Serializable {
    const [counts, seconds] = [this.#counts.slice(), this.#bornAt.map((time) => now() - time)];
    const agents = this.#agents.map((agent) => (agent ? { ...agent } : null));
    return { agents, counts, seconds, starts: [...this.#starts], games: [...this.#games] };
  }

  /** Gives what takes the restored worlds' observations, once the state is known to fit. */
  restorer(state: Serializable): (packed: Batch) => Batch {
    const { agents, counts, seconds, starts, games } = (state ?? {}) as State;
    const lengths = [this.size, this.#counts.length, this.size, this.size, this.#games.length];
    if (
      ![agents, counts, seconds, starts, games].every(
        (one, i) => isList(one) && one.length === lengths[i],
      )
    )
      throw new UsageError(
        "The saved state is that of other worlds, or of another number of them.",
      );
    return (packed) => {
      this.#agents = agents.map((agent) => (agent ? { ...agent } : undefined));
      this.#counts.set(counts);
      this.#bornAt.set(seconds.map((age) => now() - age));
      this.#starts = [...starts];
      this.#games = [...games];
      return this.#observe(packed);
    };
  }

  #addEnds(world: number, { infos, ends }: WorldEvents, result: VecStepResult): void {
    this.#forRows(world, infos, (row, { info }) => (result.infos[row] = copyInfo(info) ?? {}));
    this.#forRows(world, ends, (row, { flags, observation, mask }) =>
      this.#end(row, flags, observation, mask, result),
    );
  }

  /** Whoever is still alive was cut off from outside: by `maxEpisodeSteps`, or with a worker. */
  #endGame(world: number, last: TypedArray[], info: VecInfo, result: VecStepResult): void {
    const { maxAgents, observationSpace, observationColumn, maskColumn, maskSize } = this.role;
    for (let i = 0, row = world * maxAgents; i < maxAgents; i++, row++) {
      if (!this.#agents[row]) continue;
      const observation = observationSpace.read(last, i, observationColumn);
      const mask = maskSize > 0 && last[maskColumn].slice(i * maskSize, (i + 1) * maskSize);
      this.#end(row, TRUNCATED, observation, (mask as Uint8Array) || undefined, result);
      if (info.workerFault !== undefined) result.infos[row].workerFault = info.workerFault;
    }
    const events = info.resetInfo as WorldEvents;
    this.#games[world]++;
    this.#addBirths(world, events);
    this.#forRows(
      world,
      events.infos,
      (row, one) => (result.infos[row].resetInfo = one.info as Info),
    );
  }

  #end(
    row: number,
    flags: number,
    observation: SpaceValue,
    mask: Uint8Array | undefined,
    result: VecStepResult,
  ): void {
    const counts = this.#counts;
    const at = row * COUNTS;
    const info = result.infos[row];
    result.rewards[row] = counts[at + EARNED];
    result.dones[row] = true;
    result.terminated[row] = (flags & TERMINATED) !== 0;
    result.truncated[row] = (flags & TRUNCATED) !== 0;
    info.terminalObservation = observation;
    if (mask) info.terminalActionMask = mask;
    info.episode = {
      reward: counts[at + TOTAL],
      length: counts[at + LENGTH],
      seconds: now() - this.#bornAt[row],
      agent: this.#agents[row]!.id,
    };
    this.#seat(row, undefined);
  }

  #addBirths(world: number, { births }: WorldEvents): void {
    const time = births ? now() : 0;
    this.#forRows(world, births, (row, { id, team, reward }) => {
      const at = row * COUNTS;
      this.#counts[at + EARNED] = this.#counts[at + LENGTH] = 0;
      this.#counts[at + TOTAL] = reward;
      this.#bornAt[row] = time;
      this.#starts[row] = true;
      this.#seat(row, { id, team, game: this.#games[world] });
    });
  }

  #seat(row: number, agent: SeatedAgent | undefined): void {
    if (this.#isShared) this.#agents = this.#agents.slice();
    this.#isShared = false;
    this.#agents[row] = agent;
  }

  /** Visits those of a world's events that befell this role. */
  #forRows<Event extends { seat: number }>(
    world: number,
    events: readonly Event[] | undefined,
    visit: (row: number, event: Event) => unknown,
  ): void {
    const { seats, maxAgents } = this.role;
    for (let i = 0; events && i < events.length; i++) {
      const { seat } = events[i];
      if (seat >= seats[0] && seat < seats[1])
        visit(world * maxAgents + seat - seats[0], events[i]);
    }
  }

  #observe({ columns }: Batch): Batch {
    const { observationSpace, observationColumn, maskColumn, maskSize, maxAgents } = this.role;
    const batch = new Batch(
      observationSpace,
      this.size,
      columns.slice(observationColumn, maskColumn),
    );
    const all = columns[ACTING] as Uint8Array;
    const seatOf = (row: number): number =>
      Math.floor(row / maxAgents) * this.#layout.seats + this.role.seats[0] + (row % maxAgents);
    batch.acting =
      all.length === this.size ? all : new Uint8Array(this.size).map((_, row) => all[seatOf(row)]);
    batch.episodeStarts = this.#starts;
    batch.agents = this.#agents;
    this.#isShared = true;
    if (maskSize > 0) batch.actionMasks = columns[maskColumn] as Uint8Array;
    return (this.latest = batch);
  }
}

function emptyResult(size: number): VecStepResult {
  const result = {} as VecStepResult;
  result.rewards = new Float64Array(size);
  result.dones = new Array<boolean>(size).fill(false);
  result.terminated = result.dones.slice();
  result.truncated = result.dones.slice();
  result.infos = new Array<VecInfo>(size);
  for (let row = 0; row < size; row++) result.infos[row] = {};
  return result;
}
