import type { Serializable } from "../../core/serializable.js";
import type { Space } from "../../core/spaces/index.js";
import type { Awaitable, Frame, ModuleSource, ResetOptions } from "../env.js";

/** A value for some of a world's agents, by their ids. An undefined one counts as missing. */
export type ByAgent<Value> = Record<string, Value | undefined>;

/** What a world's `reset` returns. */
export interface MultiAgentReset<Observation = unknown> {
  /** The agents in here that have not ended act next. An id that is new is a birth. */
  observations: ByAgent<Observation>;
  infos?: ByAgent<object>;
}

/** What a world's `step` returns. */
export interface MultiAgentStep<Observation = unknown> extends MultiAgentReset<Observation> {
  /** For any living agent. Each counts toward that agent's last action. A missing one is 0. */
  rewards?: ByAgent<number>;
  /** The agents whose lives have reached their end. */
  terminated?: ByAgent<boolean>;
  /** The agents whose lives were cut short. Each also needs its last observation. */
  truncated?: ByAgent<boolean>;
}

/** A kind of agent that has a model of its own. What it leaves out is the world's. */
export interface Role {
  readonly observationSpace?: Space;
  readonly actionSpace?: Space;
  readonly maxAgents?: number;
}

/** A world of several agents, who move at once or take turns. It resets when none is left. */
export interface MultiAgentEnv<Observation = unknown, Action = unknown> {
  /** Of one agent. */
  readonly observationSpace: Space;
  readonly actionSpace: Space;
  /** The most agents that are alive at once. */
  readonly maxAgents: number;
  reset(options?: ResetOptions): Awaitable<MultiAgentReset<Observation>>;
  /** `actions` holds one for each agent that was last observed and has not ended. */
  step(actions: Record<string, Action>): Awaitable<MultiAgentStep<Observation>>;
  /** Which actions an agent that is about to act may take. */
  actionMask?(id: string): ArrayLike<number | boolean>;
  /** Who plays together, in self-play and in matches. Without it each agent is its own team. */
  team?(id: string): string | number;
  /** With `role(id)`, gives kinds of agents to separate models. */
  readonly roles?: Readonly<Record<string, Role>>;
  role?(id: string): string;
  render?(): Awaitable<Frame | void>;
  close?(): Awaitable<void>;
  /** With `setState`, makes a resumed run exact. Include the state of any random generator. */
  getState?(): Awaitable<Serializable | object>;
  setState?(state: unknown): Awaitable<void>;
}

/** An id, a function of the world's index, or a module. Workers cannot take a function. */
export type MultiAgentEnvSource =
  string | ((index: number) => Awaitable<MultiAgentEnv>) | ModuleSource;

/** Tells a world from an env of one agent. */
export function isMultiAgentEnv(value: unknown): value is MultiAgentEnv {
  const candidate = value as Partial<MultiAgentEnv & { numEnvs: number }> | null | undefined;
  return candidate?.maxAgents !== undefined && candidate.numEnvs === undefined;
}
