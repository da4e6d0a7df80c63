import { Random, isThenable, messageOf } from "../../core/index.js";
import type { Call, Command, CommandResult, EnvGroup, GroupInfos } from "../stepping/env-group.js";
import type { Change } from "../stepping/env-fields.js";
import type { SlotState } from "../stepping/env-slot.js";
import type { Awaitable } from "../env.js";
import type { EnvKind } from "../stepping/env-kind.js";
import { STARTED, StepBuffers, TERMINATED, TRUNCATED } from "../stepping/step-buffers.js";
import type { VecInfo } from "../vec-env.js";
import type { RemoteGroup } from "./remote-group.js";

export interface RestartPolicy {
  restart: boolean;
  recycleEpisodes: number;
  autoReset: boolean;
}

/**
 * Has a worker replaced when it fails, or when it has played enough episodes, and brings the new
 * worker's envs to where the old ones were, as far as that can be done.
 */
export class RecoveringGroup implements EnvGroup {
  readonly first: number;
  readonly #group: RemoteGroup;
  readonly #policy: RestartPolicy;
  readonly #rows: number[];
  /** The buffers as they were after the last good call. A failing worker may spoil its own. */
  readonly #last: StepBuffers;
  /** What a new worker's envs need to be like the old: each row's seed and attributes. */
  readonly #seeds: (number | undefined)[] = [];
  readonly #attributes = new Map<string, Call<"restoreAttr">>();
  #generation = 0;
  #episodes = 0;

  constructor(group: RemoteGroup, policy: RestartPolicy) {
    const { spec, count } = group.buffers;
    this.first = group.first;
    this.#group = group;
    this.#policy = policy;
    this.#rows = Array.from({ length: count }, (_, row) => row);
    this.#last = new StepBuffers(spec, count);
  }

  get buffers(): StepBuffers {
    return this.#group.buffers;
  }

  get kinds(): readonly EnvKind[] {
    return this.#group.kinds;
  }

  startStep(): void {
    this.#remember();
    this.#group.startStep();
  }

  finishStep(mayBlock: boolean): Awaitable<GroupInfos> {
    const infos = this.#group.finishStep(mayBlock);
    if (!isThenable(infos)) return this.#afterStep(infos);
    return infos.then(
      (awaited) => this.#afterStep(awaited),
      (error) => this.#recover(error),
    );
  }

  async run<Name extends Command>(
    command: Name,
    calls: Call<Name>[],
  ): Promise<CommandResult<Name>[]> {
    this.#remember();
    let results: CommandResult<Name>[];
    try {
      results = await this.#group.run(command, calls);
    } catch (error) {
      if (!this.#group.supervisor.ending || !this.#mayRestart) throw error;
      // The envs' state has gone with their worker, but that must not stop a model from saving.
      if (command === "getState") return calls.map(() => undefined as CommandResult<Name>);
      // Only commands that begin or resume episodes make sense on new envs. Any other fails, and
      // the next step restarts the worker.
      if (!["reset", "setState", "findDifference", "restoreAttr"].includes(command)) throw error;
      await this.#recover(error);
      return this.run(command, calls);
    }
    (calls as Call[]).forEach((call, position) => {
      const { row } = call;
      if (command === "reset") this.#seeds[row] = seedOf(call) ?? this.#seeds[row];
      for (const change of changesOf(command, call, results[position])) {
        this.#attributes.set(`${row} ${change.name}`, {
          row,
          args: [{ ...change, made: undefined }],
        });
      }
    });
    return results;
  }

  close(): Promise<void> {
    return this.#group.close();
  }

  get #mayRestart(): boolean {
    return this.#policy.restart && !this.#group.supervisor.isClosed;
  }

  #remember(): void {
    this.#last.resultBytes.set(this.buffers.resultBytes);
  }

  #afterStep(infos: GroupInfos): Awaitable<GroupInfos> {
    this.#group.supervisor.noteProgress();
    if (infos) for (const info of infos) if (info?.episode) this.#episodes++;
    if (this.#episodes < this.#policy.recycleEpisodes) return infos;
    return this.#recycle(infos ?? []).catch((error) => this.#recover(error));
  }

  async #recycle(infos: (VecInfo | undefined)[]): Promise<GroupInfos> {
    this.#remember();
    const states = await this.#group.run(
      "getState",
      this.#forRows<"getState">(() => []),
    );
    await this.#replaceWorker();
    if (states.includes(undefined)) return this.#cutEpisodes(infos, {});

    // Envs that can save themselves move to the new worker in mid-episode.
    await this.#group.run(
      "setState",
      this.#forRows<"setState">((row) => [states[row] as SlotState]),
    );
    this.buffers.rewards.set(this.#last.rewards);
    return infos;
  }

  /** Turns a failed step into one that has reward 0 and truncates every episode. */
  async #recover(fault: unknown): Promise<GroupInfos> {
    const last = this.#last;
    last.rewards.fill(0);
    for (const row of this.#rows) {
      if (last.isFinished(row)) continue;
      last.flags[row] = 0;
      last.episodeLengths[row] += 1;
    }
    for (let error = fault; ;) {
      if (!this.#mayRestart || !this.#group.supervisor.noteFault()) throw error;
      try {
        await this.#replaceWorker();
        return await this.#cutEpisodes([], { workerFault: messageOf(fault) });
      } catch (next) {
        error = next;
      }
    }
  }

  async #replaceWorker(): Promise<void> {
    const group = this.#group;
    await group.supervisor.restart();
    try {
      await group.open();
      await group.run("restoreAttr", [...this.#attributes.values()]);
    } catch (error) {
      await group.supervisor.stop().catch(() => {});
      throw error;
    }
    this.#generation++;
    this.#episodes = 0;
  }

  /** Reports the episodes that the old worker left unfinished as truncated, and begins new ones. */
  async #cutEpisodes(given: (VecInfo | undefined)[], reason: VecInfo): Promise<GroupInfos> {
    const rows = this.#rows.map((row) => this.#last.readRow(row));
    const infos = rows.map((state, row) => {
      if (state.flags & (TERMINATED | TRUNCATED)) return given[row];
      state.flags = TRUNCATED;
      const { observation: terminalObservation, episode } = state;
      return { ...given[row], terminalObservation, episode, ...reason };
    });

    // The reset also seeds the envs. Without autoReset, their rows are then set back to the old episodes.
    const resetInfos = await this.#group.run(
      "reset",
      this.#forRows<"reset">((row) => [this.#reseed(row)]),
    );
    if (this.#policy.autoReset) {
      for (const row of this.#rows) {
        this.buffers.flags[row] = rows[row].flags | STARTED;
        if (resetInfos[row]) infos[row]!.resetInfo = resetInfos[row];
      }
    } else {
      await this.#group.run(
        "setRow",
        this.#forRows<"setRow">((row) => [rows[row]]),
      );
    }
    this.buffers.rewards.set(this.#last.rewards);
    return infos;
  }

  /** A seeded run stays repeatable, yet a new worker does not replay the first one's episodes. */
  #reseed(row: number): { seed?: number } {
    const seed = this.#seeds[row];
    if (seed === undefined) return {};
    return { seed: new Random(seed, `worker ${this.#generation}`).integer(2 ** 31) };
  }

  #forRows<Name extends Command>(argsOf: (row: number) => Call<Name>["args"]): Call<Name>[] {
    return this.#rows.map((row) => ({ row, args: argsOf(row) }));
  }
}

/** What a call that went well has changed in its env's fields. */
function changesOf(command: Command, call: Call, result: unknown): Change[] {
  if (command === "envMethod") return (result as CommandResult<"envMethod">).changes;
  if (command === "restoreAttr") return result === "set" ? (call as Call<"restoreAttr">).args : [];
  if (command !== "setAttr") return [];
  return [{ ...(result as CommandResult<"setAttr">), value: (call as Call<"setAttr">).args[1] }];
}

function seedOf(call: Call): number | undefined {
  return (call as Call<"reset">).args[0].seed;
}
