import { maskLength } from "../../core/acting/action-masks.js";
import { OptionError, SpaceError, isThenable } from "../../core/index.js";
import { settleAll } from "./env-group.js";
import type { Call, Command, CommandResult, EnvGroup, GroupInfos } from "./env-group.js";
import { blameEnv, checkIsEnv, checkMaskMethod, layersOf, manyAgents } from "./env-results.js";
import { EnvSlot } from "./env-slot.js";
import type { Awaitable, Env } from "../env.js";
import { kindOf, type EnvKind } from "./env-kind.js";
import { StepBuffers, type EnvSpec } from "./step-buffers.js";
import type { VecInfo } from "../vec-env.js";
import { waitFor, within } from "../waiting.js";
import { isMultiAgentEnv } from "../multi-agent/multi-agent-env.js";

const STUCK_CLOSE_MS = 3000;

export interface LocalGroupOptions {
  first: number;
  autoReset: boolean;
  allocate?: (bytes: number) => ArrayBufferLike;
  /** Set to 1 by row while an env is running, so that a crash or a hang can be blamed on it. */
  running?: Uint8Array;
}

/** Envs that run on this thread: all those of a DummyVecEnv, or one worker's share. */
export class LocalGroup implements EnvGroup {
  readonly first: number;
  readonly buffers: StepBuffers;
  readonly kinds: readonly EnvKind[];
  readonly #slots: EnvSlot[];
  readonly #running: Uint8Array;

  constructor(envs: readonly Env[], { first, autoReset, allocate, running }: LocalGroupOptions) {
    const specs = envs.map((env, row) => specOf(env, first + row));
    specs.forEach((spec, row) => checkSameSpec(specs[0], first, spec, first + row));
    checkDistinct(envs, first);
    this.first = first;
    this.buffers = new StepBuffers(specs[0], envs.length, allocate);
    this.kinds = envs.map(kindOf);
    this.#slots = envs.map((env, row) => new EnvSlot(env, this.buffers, row, autoReset));
    this.#running = running ?? new Uint8Array(envs.length);
  }

  startStep(): void {}

  finishStep(): Awaitable<GroupInfos> {
    const slots = this.#slots;
    const running = this.#running;
    let infos: GroupInfos;
    let waits: Promise<VecInfo | undefined>[] | undefined;
    for (let row = 0; row < slots.length; row++) {
      let info: Awaitable<VecInfo | undefined>;
      running[row] = 1;
      try {
        info = slots[row].step();
      } catch (error) {
        info = Promise.reject(error as Error);
      }
      if (info !== undefined && isThenable(info)) {
        (waits ??= [])[row] = this.#watch(row, "step()", info);
        continue;
      }
      running[row] = 0;
      if (info) (infos ??= new Array<VecInfo>(slots.length))[row] = info;
    }
    return waits ? mergeInfos(infos, waits) : infos;
  }

  run<Name extends Command>(command: Name, calls: Call<Name>[]): Promise<CommandResult<Name>[]> {
    const tasks = calls.map(async ({ row, args }) => {
      const slot = this.#slots[row];
      const method = slot[command] as (...args: unknown[]) => unknown;
      const call = describeCall(command, args[0]);
      this.#running[row] = 1;
      return this.#watch(row, call, new Promise((resolve) => resolve(method.apply(slot, args))));
    });
    return settleAll(tasks) as Promise<CommandResult<Name>[]>;
  }

  async close(): Promise<void> {
    const calls = this.#slots.map((_, row): Call<"close"> => ({ row, args: [] }));
    // An env that is stuck in another call may never get to its close().
    const isStuck = this.#running.includes(1);
    const closing = this.run("close", calls);
    await (isStuck ? waitFor("vecEnv", "close()", closing, within(STUCK_CLOSE_MS)) : closing);
  }

  async #watch<Value>(row: number, call: string, task: Promise<Value>): Promise<Value> {
    try {
      return await waitFor("env", `Env ${this.first + row}'s ${call}`, task);
    } catch (error) {
      throw blameEnv(this.first + row, call, error);
    } finally {
      this.#running[row] = 0;
    }
  }
}

/** A command as its user knows it. */
function describeCall(command: Command, first: unknown): string {
  if (command === "findDifference") return "reset()";
  return typeof first === "string" ? `${command}("${first}")` : `${command}()`;
}

async function mergeInfos(
  infos: GroupInfos,
  waits: Promise<VecInfo | undefined>[],
): Promise<GroupInfos> {
  (await settleAll(waits)).forEach((info, row) => {
    if (info) (infos ??= [])[row] = info;
  });
  return infos;
}

function specOf(env: unknown, index: number): EnvSpec {
  if (isMultiAgentEnv(env)) throw manyAgents();
  try {
    checkIsEnv(env);
    checkMaskMethod(env);
    const { observationSpace, actionSpace } = env;
    const maskSize = typeof env.actionMask === "function" ? maskLength(actionSpace) : 0;
    return { observationSpace, actionSpace, maskSize };
  } catch (error) {
    throw blameEnv(index, "its set-up", error);
  }
}

export function checkSameSpec(a: EnvSpec, indexA: number, b: EnvSpec, indexB: number): void {
  for (const name of ["observationSpace", "actionSpace"] as const) {
    if (a[name].equals(b[name])) continue;
    throw new SpaceError(
      `Env ${indexB} has the ${name} ${b[name].toString()}, but env ${indexA} has ` +
        `${a[name].toString()}. All envs of a VecEnv need the same spaces.`,
    );
  }
  if (a.maskSize !== b.maskSize) {
    throw new SpaceError(
      `Of envs ${indexA} and ${indexB}, only one has actionMask(). Give it to all envs or to none.`,
    );
  }
}

/** Looks beneath wrappers too: two wrappers around one env are still one env. */
function checkDistinct(envs: readonly Env[], first: number): void {
  const rows = new Map<unknown, number>();
  envs.forEach((env, row) => {
    for (const layer of layersOf(env)) {
      const other = rows.get(layer);
      if (other !== undefined) {
        throw new OptionError(
          `Envs ${first + other} and ${first + row} are the same object, so their episodes would ` +
            `mix. Make a new env for each, as in () => new MyEnv().`,
        );
      }
      rows.set(layer, row);
    }
  });
}
