import { ARRAY_TYPES, type ArrayOf, type Dtype, type TypedArray } from "../../core/arrays.js";
import type { Space, SpaceValue } from "../../core/spaces/index.js";

/** What all envs of a VecEnv have in common. */
export interface EnvSpec {
  observationSpace: Space;
  actionSpace: Space;
  /** Flags in one action mask; 0 without `actionMask()`. */
  maskSize: number;
}

/** A copy of what one row says about its episode. */
export type RowState = {
  observation: SpaceValue;
  flags: number;
  episode: { reward: number; length: number; seconds: number };
};

export const TERMINATED = 1;
export const TRUNCATED = 2;
/** The row's observation is the first of an episode. */
export const STARTED = 4;

/**
 * Everything that a group of envs reads and writes in a step, a row per env. It is one block of
 * memory, so that threads can share it and processes can send it without packing.
 */
export class StepBuffers {
  readonly spec: EnvSpec;
  readonly count: number;
  readonly memory: ArrayBufferLike;

  readonly actions: readonly TypedArray[];
  readonly observations: readonly TypedArray[];
  readonly rewards: Float64Array;
  readonly episodeRewards: Float64Array;
  readonly episodeLengths: Float64Array;
  /** When each episode began, on the clock of `now()`. */
  readonly episodeTimes: Float64Array;
  readonly flags: Uint8Array;
  readonly masks: Uint8Array;

  /** The bytes of `actions`, and those of all the rest. */
  readonly actionBytes: Uint8Array;
  readonly resultBytes: Uint8Array;

  constructor(
    spec: EnvSpec,
    count: number,
    allocate = (bytes: number): ArrayBufferLike => new ArrayBuffer(bytes),
  ) {
    const bytesOf = (dtype: Dtype, size: number): number =>
      Math.ceil((count * size * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT) / 8) * 8;
    const bytesOfSpace = ({ leaves }: Space): number =>
      leaves.reduce((sum, { space }) => sum + bytesOf(space.dtype, space.size), 0);
    const actionBytes = bytesOfSpace(spec.actionSpace);
    const resultBytes =
      bytesOfSpace(spec.observationSpace) +
      bytesOf("float64", 4) +
      bytesOf("uint8", 1) +
      bytesOf("uint8", spec.maskSize);

    this.spec = spec;
    this.count = count;
    this.memory = allocate(actionBytes + resultBytes);
    this.actionBytes = new Uint8Array(this.memory, 0, actionBytes);
    this.resultBytes = new Uint8Array(this.memory, actionBytes, resultBytes);

    let offset = 0;
    const take = <Type extends Dtype>(dtype: Type, size = 1): ArrayOf[Type] => {
      const array = new ARRAY_TYPES[dtype](this.memory as ArrayBuffer, offset, count * size);
      offset += bytesOf(dtype, size);
      return array as ArrayOf[Type];
    };
    const takeColumns = ({ leaves }: Space): TypedArray[] =>
      leaves.map(({ space }) => take(space.dtype, space.size));
    this.actions = takeColumns(spec.actionSpace);
    this.observations = takeColumns(spec.observationSpace);
    this.rewards = take("float64");
    this.episodeRewards = take("float64");
    this.episodeLengths = take("float64");
    this.episodeTimes = take("float64");
    this.flags = take("uint8");
    this.masks = take("uint8", spec.maskSize);
  }

  /** Whether the row's episode is over and no other has begun, as under `autoReset: false`. */
  isFinished(row: number): boolean {
    return this.flags[row] !== 0 && this.flags[row] < STARTED;
  }

  readRow(row: number): RowState {
    return {
      observation: this.spec.observationSpace.read(this.observations, row),
      flags: this.flags[row],
      episode: {
        reward: this.episodeRewards[row],
        length: this.episodeLengths[row],
        seconds: now() - this.episodeTimes[row],
      },
    };
  }
}

const TIME_ORIGIN = performance.timeOrigin;

/** Seconds on a clock that all processes of a machine share. */
export function now(): number {
  return (TIME_ORIGIN + performance.now()) / 1000;
}
