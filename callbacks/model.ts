import type { Agent, Playing } from "../core/acting/player.js";
import type { Batch, Serializable, Shape, Space, SpaceValue } from "../core/index.js";
import type { VecEnv } from "../vec-env/vec-env.js";

export type { Agent };

/** A model's weights, by name. */
export type Parameters = Record<string, { shape: Shape; data: Float32Array }>;

/** The options of `save` and `serialize`. */
export interface SaveOptions {
  /** Whether to include any replay buffer, which an exact resume needs. Default true. */
  replayBuffer?: boolean;
}

/** A recurrent model's memory. It is null at the start of an episode, and for any other model. */
type State = Float32Array | null;
type PredictSettings = { deterministic?: boolean; state?: State };

/** A model as callbacks and evaluation see it. */
export interface Model {
  /** The algorithm's name, such as `"PPO2"`. */
  readonly algorithm: string;
  /** Such as `"MlpPolicy"`. */
  readonly policyName?: string;
  readonly observationSpace: Space;
  readonly actionSpace: Space;
  readonly numTimesteps: number;
  /** Episodes finished in training, summed over envs. */
  readonly numEpisodes: number;
  /** The seed in use, also where the options gave none. */
  readonly seed: number;
  readonly options: Readonly<Record<string, unknown>>;
  /** What the envs that it has trained on left with it. */
  readonly provenance?: readonly Serializable[];
  /** Plain data that callbacks keep with the model, each under a key of its own. A checkpoint holds it. */
  readonly callbackState: Record<string, Serializable>;
  readonly playing?: Pick<Playing, "wrapping">;

  predict(observations: Batch, options?: PredictSettings): { action: Batch; state: State };
  predict(observation: unknown, options?: PredictSettings): { action: SpaceValue; state: State };
  /** Each agent samples from a random stream of its own, so playing never changes training. */
  agent(options?: { deterministic?: boolean; seed?: number; wrapped?: boolean }): Agent;
  /** Rates and coefficients may change during training. */
  setOptions(changes: unknown): void;
  getEnv(): VecEnv | undefined;
  getParameters(): Parameters;
  /** Saves the model as it is at the moment of the call, and returns the path written. */
  save(path: string, options?: SaveOptions): Promise<string>;
  /** The bytes that `save` would write. */
  serialize(options?: SaveOptions): Promise<Uint8Array>;
}

/** What playing in an env needs of a model. */
export type PlayingModel = Pick<
  Model,
  "actionSpace" | "provenance" | "playing" | "agent" | "getEnv"
>;
