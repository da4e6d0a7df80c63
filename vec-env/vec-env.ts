import type { Batch, Serializable, Space, SpaceValue } from "../core/index.js";
import type { Awaitable, Frame, Info } from "./env.js";

/** A finished episode, as the env itself scored it: rewards are never normalised here. */
export interface EpisodeStats {
  reward: number;
  length: number;
  seconds: number;
  /** In a world of many agents: whose life it was. */
  agent?: string;
}

/** An env's info, with what its VecEnv adds at the end of an episode. */
export interface VecInfo extends Info {
  /** Where an episode ended: its last observation. The Batch holds the next episode's first. */
  terminalObservation?: SpaceValue;
  /** Where an episode was truncated: the actions that its last observation allowed, if the env says. */
  terminalActionMask?: Uint8Array;
  episode?: EpisodeStats;
  /** Where an env reset itself: the info of that reset, unless it was empty. */
  resetInfo?: Info;
  /** Where an episode was truncated because its worker failed and was restarted: what happened. */
  workerFault?: string;
}

/** One step of every env. It belongs to the caller: a later step never changes it. */
export interface VecStepResult {
  observations: Batch;
  rewards: Float64Array;
  /** `terminated` or `truncated`. */
  dones: boolean[];
  terminated: boolean[];
  truncated: boolean[];
  infos: VecInfo[];
}

/**
 * Whether a step tells what a row's last action led to. Among many agents that may take several
 * steps: until the agent's next turn, or its end.
 */
export function hasOutcome({ observations, dones }: VecStepResult, row: number): boolean {
  const { acting, episodeStarts } = observations;
  return !acting || dones[row] || (acting[row] === 1 && !episodeStarts![row]);
}

/** The options of a VecEnv's `reset`. */
export interface VecResetOptions {
  /** The envs to reset; the others keep their observation. Defaults to all. */
  indices?: readonly number[];
  /** Short for calling `seed()` first. */
  seed?: number;
  /** Passed to each env's `reset`: one object for all, or one per env that is reset. */
  options?: Record<string, unknown> | readonly Record<string, unknown>[];
}

/** A Batch, or an array with one action per env. */
export type VecActions = Batch<unknown> | ArrayLike<unknown>;

/** Several copies of an env that step together. */
export interface VecEnv {
  readonly numEnvs: number;
  readonly observationSpace: Space;
  readonly actionSpace: Space;
  /** Whether an env resets itself when its episode ends. */
  readonly autoReset: boolean;
  /** The id that the envs were made from, if any. */
  readonly envId: string | undefined;
  /** The distinct `provenance` of the envs that have one. */
  readonly provenance?: readonly Serializable[];
  /** Grows with every reset, step and `setState`, so a model can tell that someone else was here. */
  readonly revision: number;

  reset(options?: VecResetOptions): Promise<Batch>;
  /** The info that each env gave at the last `reset()`. An automatic reset's is `info.resetInfo`. */
  readonly resetInfos: Info[];
  step(actions: VecActions): Promise<VecStepResult>;
  /** Starts a step, so that the caller can work until `stepWait`. */
  stepAsync(actions: VecActions): void;
  stepWait(): Promise<VecStepResult>;
  /** Gives env `i` the seed `seed + i` at its next reset. It resets nothing. */
  seed(seed: number): void;
  /** Whether `seed()` has been called, in which case a model does not seed the envs itself. */
  readonly isSeeded: boolean;

  envMethod<Value = unknown>(
    name: string,
    args?: readonly unknown[],
    indices?: readonly number[],
  ): Promise<Value[]>;
  getAttr<Value = unknown>(name: string, indices?: readonly number[]): Promise<Value[]>;
  setAttr(name: string, value: unknown, indices?: readonly number[]): Promise<void>;
  /** The frames of all envs, tiled into one; undefined if they draw none. */
  render(): Promise<Frame | undefined>;

  /** All that is needed to go on mid-episode; undefined unless every env has `getState`. */
  getState(): Promise<Serializable>;
  /** Restores what `getState` gave, and returns the observations of that moment. */
  setState(state: Serializable): Promise<Batch>;
  close(): Promise<void>;
}

/**
 * A VecEnv that you write yourself. It needs five members, and resets each env whose episode has
 * ended. Models, wrappers and evaluation add the rest.
 */
export interface OwnVecEnv extends Partial<Omit<VecEnv, "reset" | "step">> {
  readonly numEnvs: number;
  readonly observationSpace: Space;
  readonly actionSpace: Space;
  reset(options?: VecResetOptions): Awaitable<Batch>;
  step(actions: Batch): Awaitable<VecStepResult>;
}

/** The VecEnv under all of `env`'s wrappers. */
export function unwrapVecEnv(env: VecEnv): VecEnv {
  const { venv } = env as { venv?: VecEnv };
  return venv ? unwrapVecEnv(venv) : env;
}

/** Tells a VecEnv from a single env or an env source. */
export function isVecEnv(value: unknown): value is VecEnv {
  const candidate = value as Partial<VecEnv> | null | undefined;
  return typeof candidate?.numEnvs === "number" && typeof candidate.step === "function";
}
