import type { Awaitable, Serializable, Space } from "../core/index.js";
import type { MultiAgentEnv } from "./multi-agent/multi-agent-env.js";

export type { Awaitable };

/** Whatever an env wants to report beside the observation and the reward. */
export type Info = Record<string, unknown>;

/** What an env's `reset` is given. */
export interface ResetOptions {
  /** Given when the env should restart its random sequence; absent on later resets. */
  seed?: number;
  options?: Record<string, unknown>;
}

/** What an env's `reset` returns. */
export interface ResetResult<Observation = unknown> {
  observation: Observation;
  /** Any object, so that one typed by an interface will do. */
  info?: object;
}

/** What an env's `step` returns. */
export interface StepResult<Observation = unknown> extends ResetResult<Observation> {
  reward: number;
  /** The episode reached an end state: no reward can follow. */
  terminated: boolean;
  /** The episode was cut short, as by a time limit: its value is bootstrapped. */
  truncated: boolean;
  /** From wrappers that change `reward`: the env's own, which episode statistics add up. */
  rawReward?: number;
  /** From wrappers that end an episode early, as at a lost life: its statistics go on. */
  episodeContinues?: boolean;
}

/** An RGB picture, `[height, width, 3]`. */
export interface Frame {
  width: number;
  height: number;
  data: Uint8Array;
}

/** A simulator, a game or any other task that an agent can act in. */
export interface Env<Observation = unknown, Action = unknown> {
  readonly observationSpace: Space;
  readonly actionSpace: Space;
  /** Plain data that a model keeps once it has trained here, such as how inputs were scaled. */
  readonly provenance?: Serializable;
  reset(options?: ResetOptions): Awaitable<ResetResult<Observation>>;
  step(action: Action): Awaitable<StepResult<Observation>>;
  /** Which actions are allowed now: a flag per action, end to end for a MultiDiscrete space. */
  actionMask?(): ArrayLike<number | boolean>;
  render?(): Awaitable<Frame | void>;
  close?(): Awaitable<void>;
  /** With `setState`, makes a resumed run exact. Include the state of any random generator. */
  getState?(): Awaitable<Serializable | object>;
  setState?(state: unknown): Awaitable<void>;
}

/** A module whose export is a class, or a function, that takes `(options, index)`. */
export interface ModuleSource {
  /** A path, resolved from the working directory, or a file URL. */
  module: string | URL;
  /** Defaults to `"default"`. */
  export?: string;
  /** Structured-cloned for each use. */
  options?: unknown;
}

/** An id, a function of the env's index, or a module. Workers cannot take a function. */
export type EnvSource = string | ((index: number) => Awaitable<Env | MultiAgentEnv>) | ModuleSource;
