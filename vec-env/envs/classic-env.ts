import { Random, SpaceError, UsageError, inspect, isList } from "../../core/index.js";
import type { Box, Discrete, RandomState, Serializable } from "../../core/index.js";
import { FINITE, checkKnownOptions, checkOption } from "../../core/options/index.js";
import type { Env, Frame, ResetOptions, ResetResult, StepResult } from "../env.js";

type Numbers = Record<string, number>;

type SavedState = {
  task: string;
  state: Float64Array;
  /** Only parameters that were set after construction, so that an env made with others keeps them. */
  changes: Numbers;
  random: RandomState;
  phase: "new" | "running" | "terminated";
};

/** A force or a torque: one number, bare or in an array. */
export type ContinuousAction = number | ArrayLike<number>;

const RESET_OPTIONS = ["seed", "options"];

/**
 * What the classic control tasks share: a few numbers of state, physical parameters that are both
 * options and attributes, and a seedable generator for the start of each episode.
 */
export abstract class ClassicEnv<Action> implements Env<Float32Array, Action> {
  abstract readonly observationSpace: Box;
  abstract readonly actionSpace: Box | Discrete;
  /** Positions and velocities, in Gymnasium's order. */
  state: Float64Array;
  protected random = new Random();
  protected phase: SavedState["phase"] = "new";
  readonly #given: Numbers;

  protected constructor(stateSize: number, defaults: Numbers, options: object) {
    this.state = new Float64Array(stateSize);
    this.#given = this.#withDefaults(defaults, options);
    Object.assign(this, this.#given);
  }

  reset(given: ResetOptions = {}): ResetResult<Float32Array> {
    checkKnownOptions("reset()", given, RESET_OPTIONS);
    const { seed, options } = given;
    const ranges = options ? this.#withDefaults(this.startRanges, options) : this.startRanges;
    if (seed !== undefined) this.random = new Random(seed, "env");
    this.start(ranges);
    this.phase = "running";
    return { observation: this.observe() };
  }

  step(action: Action): StepResult<Float32Array> {
    if (this.phase === "new") {
      throw new UsageError(`${this.constructor.name} was stepped before reset(). Reset it first.`);
    }
    const reward = this.advance(action);
    const terminated = this.isTerminal();
    if (terminated) this.phase = "terminated";
    return { observation: this.observe(), reward, terminated, truncated: false };
  }

  abstract render(): Frame;

  getState(): Serializable {
    const attributes = this as unknown as Numbers;
    const changed = Object.keys(this.#given).filter(
      (name) => attributes[name] !== this.#given[name],
    );
    return {
      task: this.constructor.name,
      state: Float64Array.from(this.state),
      changes: Object.fromEntries(changed.map((name) => [name, attributes[name]])),
      random: this.random.getState(),
      phase: this.phase,
    } satisfies SavedState;
  }

  setState(saved: Serializable): void {
    const { task, state, changes, random, phase } = (saved ?? {}) as SavedState;
    const fits =
      task === this.constructor.name &&
      isList(state) &&
      state.length === this.state.length &&
      state.every(Number.isFinite) &&
      ["new", "running", "terminated"].includes(phase);
    if (!fits) {
      throw new UsageError(
        `${inspect(saved)} is not a state that ${this.constructor.name}'s getState() returned.`,
      );
    }
    const parameters = this.#withDefaults(this as unknown as Numbers, changes, this.#given);
    this.random.setState(random);
    this.state = Float64Array.from(state);
    this.phase = phase;
    Object.assign(this, parameters);
  }

  close(): void {}

  /** The options of `reset`, with their defaults. */
  protected abstract readonly startRanges: Numbers;

  /** Draws the first state of an episode. */
  protected start({ low, high }: Numbers): void {
    for (let i = 0; i < this.state.length; i++) this.state[i] = this.random.uniform(low, high);
  }

  /** Moves the state on by one step, and returns the reward. */
  protected abstract advance(action: Action): number;

  protected abstract isTerminal(): boolean;

  /** A new array. Up to 64 bytes, that is cheap. */
  protected abstract observe(): Float32Array;

  protected choice(action: number): number {
    if (!this.actionSpace.contains(action)) throw this.#badAction(action);
    return action;
  }

  /** The one number of a Box action, which may lie outside the bounds. */
  protected amount(action: ContinuousAction): number {
    const amount = typeof action === "number" ? action : action?.length === 1 ? action[0] : NaN;
    if (!Number.isFinite(amount)) throw this.#badAction(action);
    return amount;
  }

  #badAction(action: unknown): SpaceError {
    return new SpaceError(
      `${this.constructor.name} was given the action ${inspect(action)} but needs one from ` +
        `${this.actionSpace.toString()}.`,
    );
  }

  #withDefaults(defaults: Numbers, options: object, known = defaults): Numbers {
    checkKnownOptions(this.constructor.name, options, Object.keys(known));
    const numbers = { ...known };
    for (const name in known) {
      numbers[name] = (options as Numbers)[name] ?? defaults[name];
      checkOption(this.constructor.name, name, numbers[name], FINITE);
    }
    return numbers;
  }
}
