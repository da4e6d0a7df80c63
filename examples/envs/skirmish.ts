import { Box, Discrete, Random, Tuple, type Env } from "steady-rl/vec-env";
import type { ResetOptions, ResetResult, StepResult } from "steady-rl/vec-env";

const TARGETS = 4;
const ROUNDS = 4;

/**
 * The enemy's weakness is shown once, at the start. Each round the player picks a target that still
 * stands and one of `weapons`, and scores by hitting the weakness of the target that is in the open.
 */
export default class Skirmish implements Env {
  readonly observationSpace = new Box({ low: 0, high: 1, shape: [TARGETS + 3] });
  readonly actionSpace: Tuple;
  readonly #weapons: number;
  #random = new Random(0);
  #standing: number[] = [];
  #exposed = 0;
  #weakness = 0;

  constructor({ weapons = 2 }: { weapons?: number }) {
    this.#weapons = weapons;
    this.actionSpace = new Tuple([new Discrete(TARGETS), new Discrete(weapons)]);
  }

  reset({ seed }: ResetOptions = {}): ResetResult {
    if (seed !== undefined) this.#random = new Random(seed);
    this.#standing = Array.from({ length: TARGETS }, (_, target) => target);
    this.#weakness = this.#random.integer(this.#weapons);
    const observation = this.#expose();
    observation[TARGETS + this.#weakness] = 1;
    return { observation };
  }

  /** The flags of both parts of the action, end to end. */
  actionMask(): boolean[] {
    const targets = Array.from({ length: TARGETS }, (_, i) => this.#standing.includes(i));
    return [...targets, ...new Array<boolean>(this.#weapons).fill(true)];
  }

  step([target, weapon]: number[]): StepResult {
    const reward = Number(target === this.#exposed && weapon === this.#weakness);
    this.#standing = this.#standing.filter((other) => other !== target);
    const terminated = this.#standing.length === TARGETS - ROUNDS;
    return { observation: this.#expose(), reward, terminated, truncated: false };
  }

  #expose(): Float32Array {
    const observation = new Float32Array(TARGETS + 3);
    if (this.#standing.length === 0) return observation;
    this.#exposed = this.#standing[this.#random.integer(this.#standing.length)];
    observation[this.#exposed] = 1;
    return observation;
  }
}
