import { isList } from "../../core/arrays.js";
import { FINITE, checkOption } from "../../core/check-option.js";
import { EnvError, SpaceError, UsageError } from "../../core/errors.js";
import { inspect } from "../../core/inspect.js";
import { Random } from "../../core/random.js";
import type { RandomState } from "../../core/random.js";
import type { Serializable } from "../../core/serializable.js";
import type { Box, Discrete } from "../../core/spaces/index.js";
import type { Env, Frame, ResetOptions, ResetResult, StepResult } from "../env.js";
import { checkKnownOptions } from "../known-options.js";

type Numbers = Record<string, number>;

type SavedState = {
  state: Float64Array;
  parameters: Numbers;
  random: RandomState;
  phase: "new" | "running" | "terminated";
};

/** A force or a torque: one number, bare or in an array. */
export type ContinuousAction = number | ArrayLike<number>;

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
  readonly #parameterNames: readonly string[];

  protected constructor(stateSize: number, defaults: Numbers, options: object) {
    this.state = new Float64Array(stateSize);
    this.#parameterNames = Object.keys(defaults);
    Object.assign(this, this.#withDefaults(defaults, options));
  }

  reset({ seed, options }: ResetOptions = {}): ResetResult<Float32Array> {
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
    return {
      state: Float64Array.from(this.state),
      parameters: Object.fromEntries(this.#parameterNames.map((name) => [name, attributes[name]])),
      random: this.random.getState(),
      phase: this.phase,
    } satisfies SavedState;
  }

  setState(saved: Serializable): void {
    const { state, parameters, random, phase } = (saved ?? {}) as SavedState;
    const fits =
      isList(state) &&
      state.length === this.state.length &&
      state.every(Number.isFinite) &&
      this.#parameterNames.every((name) => Number.isFinite(parameters?.[name])) &&
      ["new", "running", "terminated"].includes(phase);
    if (!fits) {
      throw new EnvError(
        `${inspect(saved)} is not a state that ${this.constructor.name}'s getState() returned.`,
      );
    }
    this.random.setState(random);
    this.state = Float64Array.from(state);
    this.phase = phase;
    for (const name of this.#parameterNames) (this as unknown as Numbers)[name] = parameters[name];
  }

  close(): void {}

  /** The options of `reset`, with their defaults. */
  protected abstract readonly startRanges: Numbers;

  /** Draws the first state of an episode. */
  protected abstract start(ranges: Numbers): void;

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

  #withDefaults(defaults: Numbers, options: object): Numbers {
    checkKnownOptions(this.constructor.name, options, Object.keys(defaults));
    const numbers = { ...defaults };
    for (const name in defaults) {
      numbers[name] = (options as Numbers)[name] ?? defaults[name];
      checkOption(this.constructor.name, name, numbers[name], FINITE);
    }
    return numbers;
  }
}
