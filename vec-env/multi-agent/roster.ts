import { EnvError, messageOf } from "../../core/errors.js";
import { inspect } from "../../core/inspect.js";
import { FLOAT32_NUMBER, fitsFloat32 } from "../../core/non-finite.js";
import { TERMINATED, TRUNCATED } from "../stepping/step-buffers.js";
import type { ByAgent, MultiAgentStep } from "./multi-agent-env.js";

/** What befalls the agents in a step, in this order. Each has a *seat* from 0 up for its life. */
export interface SeatEvents {
  reward(seat: number, reward: number): void;
  /** `observation` is missing where a terminated agent was given none. */
  end(seat: number, flags: number, observation: unknown): void;
  /** The seats that a newborn may take, where that is not all: the first, and the one after the last. */
  seatsFor?(id: string): readonly [number, number];
  /** `reward` came before its first action. */
  birth(seat: number, id: string, reward: number): void;
  /** The agent acts next. */
  turn(seat: number, id: string, observation: unknown): void;
}

const NONE: ByAgent<never> = Object.freeze({});
const RECORDS = ["rewards", "terminated", "truncated", "infos"] as const;
const MISNOMERS = ["observation", "reward", "done", "dones", "terminations", "truncations"];

/** Follows who is alive in a world, and holds what the world returns to the contract. */
export class Roster {
  /** By seat. */
  readonly ids: (string | undefined)[];
  /** The steps since the world's reset. */
  steps = 0;
  readonly #seats = new Map<string, number>();
  readonly #ends: Uint8Array;
  readonly #events: SeatEvents;
  /** The agent to name if something throws. */
  #current: string | undefined;
  /** Whether an agent has ended in an earlier step of this game. */
  #hasHadEnds = false;

  constructor(maxAgents: number, events: SeatEvents) {
    this.ids = new Array<undefined>(maxAgents).fill(undefined);
    this.#ends = new Uint8Array(maxAgents);
    this.#events = events;
  }

  get isEmpty(): boolean {
    return this.#seats.size === 0;
  }

  seatOf(id: string): number | undefined {
    return this.#seats.get(id);
  }

  restore(ids: readonly (string | null | undefined)[], steps: number): void {
    this.#seats.clear();
    this.#ends.fill(0);
    for (let seat = 0; seat < this.ids.length; seat++) {
      const id = (this.ids[seat] = ids[seat] ?? undefined);
      if (id !== undefined) this.#seats.set(id, seat);
    }
    this.steps = steps;
    this.#hasHadEnds = false;
  }

  /** Takes what `reset` returned. */
  begin(result: unknown): void {
    this.restore([], 0);
    this.#read(result);
  }

  /** Takes what `step` returned. */
  advance(result: unknown): void {
    this.steps++;
    this.#read(result);
  }

  #read(result: unknown): void {
    this.#current = undefined;
    try {
      checkShape(result);
      this.#apply(result);
    } catch (error) {
      const when = this.steps === 0 ? "At the world's reset" : `At step ${this.steps}`;
      const who = this.#current === undefined ? "" : `, agent ${inspect(this.#current)}`;
      throw new EnvError(`${when}${who}: ${messageOf(error)}`, { cause: error });
    }
  }

  #apply(result: MultiAgentStep): void {
    const { observations, rewards = NONE, terminated = NONE, truncated = NONE } = result;
    const ends = this.#ends;
    const unseen = this.#markEnds(terminated, TERMINATED, observations);
    this.#markEnds(truncated, TRUNCATED, observations);
    const unseenCut = this.#current;

    for (const id in rewards) {
      const reward = rewards[(this.#current = id)] ?? 0;
      if (reward === 0) continue;
      if (!fitsFloat32(reward))
        throw new EnvError(`Its reward is ${inspect(reward)} but must be ${FLOAT32_NUMBER}.`);
      const seat = this.#seats.get(id);
      if (seat !== undefined) this.#events.reward(seat, reward);
      else if (hasEnded(result, id)) this.#checkRewardWithoutTurn(rewards);
      else if (own(observations, id) === undefined) throw this.#notAlive("got a reward");
    }

    for (let seat = 0; seat < ends.length; seat++) {
      if (ends[seat] === 0) continue;
      const id = (this.#current = this.ids[seat]!);
      const observation = own(observations, id);
      if (observation === undefined && ends[seat] === TRUNCATED)
        throw new EnvError("It was truncated, so observations must hold its last observation.");
      this.#events.end(seat, ends[seat], observation);
      ends[seat] = 0;
      this.#hasHadEnds = true;
      this.ids[seat] = undefined;
      this.#seats.delete(id);
    }

    let acting = 0;
    // Births of one kind take seats in rising order, so a crowd needs only one search.
    let free = 0;
    let end = 0;
    for (const id in observations) {
      const observation = observations[(this.#current = id)];
      if (observation === undefined) continue;
      let seat = this.#seats.get(id);
      if (seat === undefined) {
        if (hasEnded(result, id)) continue;
        const seats = this.#events.seatsFor?.(id) ?? [0, this.ids.length];
        if (seats[1] !== end) [free, end] = seats;
        seat = free = this.ids.indexOf(undefined, free);
        if (seat < 0 || seat >= end) {
          throw new EnvError(
            `It was born while ${end - seats[0]} agents were alive, which is maxAgents. ` +
              `Raise maxAgents, or end the others with terminated or truncated.`,
          );
        }
        this.#seats.set((this.ids[seat] = id), seat);
        this.#events.birth(seat, id, own(rewards, id) ?? 0);
      }
      this.#events.turn(seat, id, observation);
      acting++;
    }

    // A game may be over before one of its players has had a turn.
    this.#current = unseen ?? unseenCut;
    if (this.#current !== undefined && !this.isEmpty) throw this.#notAlive("was ended");
    if (acting > 0 || (this.isEmpty && this.steps > 0)) return;
    this.#current = this.ids.find((id) => id !== undefined);
    throw new EnvError(
      this.isEmpty
        ? "observations is empty, but a world must begin with an agent that acts."
        : "It is alive, but no agent is to act. Put the next to act in observations, or end " +
            "every agent with terminated or truncated.",
    );
  }

  /** Gives an id that ends without ever having been observed, if any, and leaves it as current. */
  #markEnds(flags: ByAgent<boolean>, flag: number, seen: ByAgent<unknown>): string | undefined {
    let unseen: string | undefined;
    for (const id in flags) {
      const value = flags[(this.#current = id)];
      if (value === false || value === undefined) continue;
      if (value !== true) {
        const name = flag === TERMINATED ? "terminated" : "truncated";
        throw new EnvError(`Its ${name} is ${inspect(value)} but must be true or false.`);
      }
      const seat = this.#seats.get(id);
      if (seat !== undefined) this.#ends[seat] |= flag;
      else if (own(seen, id) === undefined) unseen = id;
    }
    return (this.#current = unseen);
  }

  /** No action earned it, so it is dropped. That is harmless only where the others' rewards say who won. */
  #checkRewardWithoutTurn(rewards: ByAgent<number>): void {
    if (this.#hasHadEnds) throw this.#notAlive("got a reward");
    if (Object.keys(rewards).some((id) => rewards[id] && this.#seats.has(id))) return;
    throw new EnvError(
      "It ended before its first turn, so its reward would be lost. Give the opposite to those who have played.",
    );
  }

  #notAlive(what: string): EnvError {
    return new EnvError(
      `It ${what}, but it is not alive. A life begins with the agent's first observation and ends ` +
        `with terminated or truncated. The living are ${inspect([...this.#seats.keys()])}.`,
    );
  }
}

function own<Value>(record: ByAgent<Value>, id: string): Value | undefined {
  return Object.hasOwn(record, id) ? record[id] : undefined;
}

function hasEnded({ terminated, truncated }: MultiAgentStep, id: string): boolean {
  return terminated?.[id] === true || truncated?.[id] === true;
}

function isByAgent(value: unknown): boolean {
  return typeof value === "object" && value !== null && !(Symbol.iterator in value);
}

function checkShape(result: unknown): asserts result is MultiAgentStep {
  const given = (result ?? NONE) as Record<string, unknown>;
  if (!isByAgent(given.observations)) {
    throw new EnvError(
      `It returned ${inspect(result)} but must return { observations }, a plain object with an ` +
        `observation under the id of each agent that acts next.`,
    );
  }
  for (const name in given) {
    const value = given[name];
    if (name === "observations" || value === undefined) continue;
    if (MISNOMERS.includes(name)) {
      throw new EnvError(
        `It returned ${name}, which is not read. Use observations, ${RECORDS.join(", ")}.`,
      );
    }
    if (isByAgent(value) || !(RECORDS as readonly string[]).includes(name)) continue;
    throw new EnvError(
      `It returned ${name}: ${inspect(value)}, which must be a plain object by agent id.`,
    );
  }
}
