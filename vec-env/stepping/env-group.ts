import type { SlotCommands } from "./env-slot.js";
import type { Awaitable } from "../env.js";
import type { EnvKind } from "./env-kind.js";
import type { StepBuffers } from "./step-buffers.js";
import type { VecInfo } from "../vec-env.js";
import { OptionError, inspect } from "../../core/index.js";

/** A step's infos by row, with holes for the empty ones; undefined if all are empty. */
export type GroupInfos = (VecInfo | undefined)[] | undefined;

export type Command = keyof SlotCommands;

/** A command's arguments for one env. */
export interface Call<Name extends Command = Command> {
  row: number;
  args: Parameters<SlotCommands[Name]>;
}

export type CommandResult<Name extends Command> = Awaited<ReturnType<SlotCommands[Name]>>;

/** Neighbouring envs of a VecEnv that run in one place: here, or in one worker. */
export interface EnvGroup {
  /** The index in the VecEnv of the env in row 0. */
  readonly first: number;
  readonly buffers: StepBuffers;
  readonly kinds: readonly EnvKind[];
  /** Sets a worker going on the actions in `buffers`. Never throws. */
  startStep(): void;
  /** Settles when `buffers` hold the results. `mayBlock` allows a brief wait without a promise. */
  finishStep(mayBlock: boolean): Awaitable<GroupInfos>;
  run<Name extends Command>(command: Name, calls: Call<Name>[]): Promise<CommandResult<Name>[]>;
  close(): Promise<void>;
}

/** Runs a command on the envs at `indices`, and gives their results in that order. */
export async function runOnEnvs<Name extends Command>(
  groups: readonly EnvGroup[],
  command: Name,
  indices: readonly number[],
  argsOf: (index: number, position: number) => Call<Name>["args"],
): Promise<CommandResult<Name>[]> {
  const results = new Array<CommandResult<Name>>(indices.length);
  const tasks = groups.map(async (group) => {
    const rowAt = (position: number): number => indices[position] - group.first;
    const own = [...indices.keys()].filter((i) => rowAt(i) >= 0 && rowAt(i) < group.buffers.count);
    if (own.length === 0) return;
    const calls = own.map((i) => ({ row: rowAt(i), args: argsOf(indices[i], i) }));
    (await group.run(command, calls)).forEach((result, i) => (results[own[i]] = result));
  });
  await settleAll(tasks);
  return results;
}

/** `Promise.all`, except that it rejects only when nothing is running any more. */
export async function settleAll<Value>(tasks: readonly Awaitable<Value>[]): Promise<Value[]> {
  return (await Promise.allSettled(tasks)).map((outcome) => {
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  });
}

/** A checked copy of the indices that a user gave among `count` envs. By default all of them. */
export function resolveIndices(given: readonly number[] | undefined, count: number): number[] {
  if (given === undefined) return [...Array(count).keys()];
  const isIndex = (index: number): boolean =>
    Number.isInteger(index) && index >= 0 && index < count;
  if (Array.isArray(given) && given.every(isIndex) && new Set(given).size === given.length)
    return [...(given as number[])];
  throw new OptionError(
    `The indices are ${inspect(given)} but must be an array of different whole numbers ` +
      `from 0 to ${count - 1}.`,
  );
}
