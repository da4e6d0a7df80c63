// Worlds of many agents. This is plain JavaScript because workers import it too.
import { Box, Discrete, Random } from "steady-rl/vec-env";

/** Returns what it is given, one entry for the reset and one for each step. */
export class Scripted {
  observationSpace = new Box({ low: 0, high: 100, shape: [1] });
  actionSpace = new Discrete(2);
  /** The ids that each step was given actions for. */
  movers = [];
  #at = 0;

  constructor(script, maxAgents = 2) {
    this.script = script;
    this.maxAgents = maxAgents;
  }

  reset() {
    return this.script[(this.#at = 0)];
  }

  step(actions) {
    this.movers.push(Object.keys(actions).join());
    return this.script[++this.#at];
  }
}

/**
 * All that the contract allows, at random: turns, births, deaths, time limits, rewards between
 * turns, masks and teams. No two observations are alike, and `lives` has what really happened.
 */
export default class Scrum {
  observationSpace = new Box({ low: -1, high: 1, shape: [3] });
  maxAgents = 4;
  lives = new Map();
  #state = { random: new Random(0), born: 0, alive: [], acting: {} };

  constructor({ continuous = false, exitAt } = {}) {
    this.actionSpace = continuous ? new Box({ low: -1, high: 1, shape: [2] }) : new Discrete(3);
    if (!continuous) this.actionMask = (id) => [0, 1, 2].map((i) => i !== Number(id.slice(1)) % 3);
    this.exitAt = exitAt;
  }

  team(id) {
    return Number(id.slice(1)) % 2;
  }

  reset({ seed } = {}) {
    if (seed !== undefined) Object.assign(this.#state, { random: new Random(seed), born: 0 });
    this.#state.alive = [];
    this.#bear();
    return { observations: this.#turn([this.#state.alive[0]]) };
  }

  step(actions) {
    const { random, alive, acting } = this.#state;
    if (Object.keys(actions).sort().join() !== Object.keys(acting).sort().join())
      throw new Error(`${Object.keys(actions)} moved, but not ${Object.keys(acting)}`);
    if (this.#state.born >= this.exitAt) process.exit(1);
    const result = { observations: {}, rewards: {}, terminated: {}, truncated: {} };
    for (const id of [...alive]) {
      const life = this.lives.get(id) ?? { steps: [{}] };
      const action = actions[id];
      if (id in actions) {
        if (this.actionMask?.(id)[action] === false) throw new Error(`${id} broke its mask`);
        life.steps.push({ observation: acting[id], action, reward: 0 });
      }
      result.rewards[id] = random.integer(4) + (id in actions && (action[0] ?? action) > 0 ? 1 : 0);
      life.steps.at(-1).reward += result.rewards[id];
      const fate = random.uniform();
      if (fate > 0.2) continue;
      alive.splice(alive.indexOf(id), 1);
      life.end = fate < 0.1 ? "terminated" : "truncated";
      result[life.end][id] = true;
      if (life.end === "truncated") result.observations[id] = life.last = this.#observe();
    }
    const next = alive.filter(() => random.uniform() < 0.5);
    while (alive.length > 0 && alive.length < 4 && random.uniform() < 0.3) next.push(this.#bear());
    Object.assign(result.observations, this.#turn(next.length > 0 ? next : alive.slice(0, 1)));
    return result;
  }

  getState() {
    return this.#state;
  }

  setState(state) {
    this.#state = state;
  }

  #bear() {
    const id = `a${this.#state.born++}`;
    this.#state.alive.push(id);
    this.lives.set(id, { steps: [] });
    return id;
  }

  #turn(ids) {
    return (this.#state.acting = Object.fromEntries(ids.map((id) => [id, this.#observe()])));
  }

  #observe() {
    return [0, 1, 2].map(() => Math.fround(this.#state.random.uniform(-1, 1)));
  }
}

/** A speaker sees a colour and says a word. Two listeners, who steer, hear it and point. */
export class Signalling {
  observationSpace = new Discrete(2);
  actionSpace = new Discrete(3);
  maxAgents = 1;
  roles = {
    speaker: {},
    listener: {
      observationSpace: new Discrete(3),
      actionSpace: new Box({ low: -1, high: 1, shape: [1] }),
      maxAgents: 2,
    },
  };
  #state = { random: new Random(0), colour: 0 };

  role(id) {
    return id === "speaker" ? id : "listener";
  }

  actionMask() {
    return [1, 0, 1];
  }

  reset({ seed } = {}) {
    if (seed !== undefined) this.#state.random = new Random(seed);
    return { observations: { speaker: (this.#state.colour = this.#state.random.integer(2)) } };
  }

  step({ speaker, left, right }) {
    if (speaker !== undefined) return { observations: { left: speaker, right: speaker } };
    const [a, b] = [left, right].map(([x]) => Number(Number(x > 0) === this.#state.colour));
    return {
      observations: {},
      rewards: { speaker: (a + b) / 2, left: a, right: b },
      terminated: { speaker: true, left: true, right: true },
    };
  }

  getState() {
    return this.#state;
  }

  setState(state) {
    this.#state = state;
  }
}
