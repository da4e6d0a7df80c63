import { inUnitsOf } from "../../core/acting/rescaled-actions.js";
import { Batch, OptionError, SpaceError, inspect, isList, messageOf } from "../../core/index.js";
import type { Serializable } from "../../core/index.js";
import type { Info } from "../env.js";
import { allLayersOf } from "../stepping/resuming.js";
import type { VecActions, VecEnv, VecResetOptions, VecStepResult } from "../vec-env.js";
import { VecEnvWrapper } from "../wrappers/vec/vec-env-wrapper.js";
import type { MultiAgentEnv } from "./multi-agent-env.js";
import { moverOf, type FixedPlayer, type Stage } from "./players.js";
import type { Seats } from "./seats.js";
import type { Worlds } from "./worlds.js";

/**
 * Worlds of many agents, with `maxAgents` rows for each world. An agent keeps its row for life, and
 * `observations.acting` says which rows act. A row's reward is all that its last action earned, and
 * comes with its next turn or its end. `indices` and seeds count worlds.
 */
export class MultiAgentVecEnv extends VecEnvWrapper implements Stage {
  override readonly numEnvs: number;
  readonly numWorlds: number;
  readonly maxAgents: number;
  /** The worlds themselves, where they run on this thread. Otherwise it is empty. */
  readonly worlds: readonly MultiAgentEnv[];
  /** @internal What is beneath is not for a model to see. */
  readonly hidesLayers = true;
  readonly #shared: Worlds;
  readonly #seats: Seats;
  readonly #views: Map<Seats, MultiAgentVecEnv>;

  /** @internal Use `makeMultiAgentVecEnv`. */
  constructor(
    shared: Worlds,
    worlds: readonly MultiAgentEnv[],
    seats = shared.roles[0],
    views = new Map<Seats, MultiAgentVecEnv>(),
  ) {
    super(shared.packed);
    this.#shared = shared;
    this.#seats = seats;
    this.#views = views.set(seats, this);
    this.worlds = worlds;
    this.numEnvs = seats.size;
    this.numWorlds = shared.packed.numEnvs;
    this.maxAgents = seats.role.maxAgents;
    this.observationSpace = seats.role.observationSpace;
    this.actionSpace = seats.role.actionSpace;
  }

  /** The names of the world's roles, if it has any. */
  get roles(): string[] {
    return this.#shared.roles.map(({ role }) => role.name).filter(Boolean);
  }

  override get revision(): number {
    return this.#shared.revision;
  }

  override get resetInfos(): Info[] {
    return [...this.#seats.resetInfos];
  }

  /** The same worlds, with a row for each seat of one role. */
  role(name: string): MultiAgentVecEnv {
    const seats = this.#shared.roles.find(({ role }) => role.name === name);
    if (!seats) {
      const known =
        this.roles.length > 0 ? `Its roles are ${this.roles.join(", ")}` : "It has none";
      throw new OptionError(`The world has no role ${inspect(name)}. ${known}.`);
    }
    return (
      this.#views.get(seats) ?? new MultiAgentVecEnv(this.#shared, this.worlds, seats, this.#views)
    );
  }

  /** From now on `player` plays a role, whenever no model is learning it. */
  setPlayer(role: string, player: FixedPlayer): void {
    const view = this.role(role);
    this.#shared.fixed.set(view.#seats, moverOf(player, view, `The player of "${role}"`));
  }

  override seed(seed: number): void {
    super.seed(seed);
    this.actionSpace.seed(seed);
    const { roles, fixed, standIns } = this.#shared;
    roles.forEach((seats, i) => (fixed.get(seats) ?? standIns.get(seats))?.seed?.(seed + i));
  }

  override async reset(options?: VecResetOptions): Promise<Batch> {
    if (options?.indices)
      throw new OptionError("Worlds reset themselves, so reset() takes no indices.");
    if (options?.seed !== undefined) this.seed(options.seed);
    return this.#shared.reset(this.#seats, options);
  }

  /** Takes an action for each row. Those of rows that are not `acting` are not read. */
  override step(actions: VecActions): Promise<VecStepResult> {
    try {
      return this.#shared.step(this.#seats, actionBatch(this, actions, this.#seats.latest));
    } catch (error) {
      return Promise.reject(error as Error);
    }
  }

  override getState(): Promise<Serializable> {
    return this.#shared.getState();
  }

  override setState(state: Serializable): Promise<Batch> {
    return this.#shared.setState(this.#seats, state);
  }

  /** @internal Has `model` play this role while others learn. It starts with no memory. */
  standIn(model: FixedPlayer): void {
    this.#shared.standIns.set(this.#seats, moverOf(model, this, "The model"));
  }

  /** @internal Runs a model's `learn`, in step with those of the other roles. */
  async learning<Result>(
    prepare: () => Promise<void>,
    run: () => Promise<Result>,
  ): Promise<Result> {
    this.#shared.join(this.#seats);
    try {
      await Promise.resolve();
      await this.#shared.start(this.#seats, prepare);
      return await run();
    } finally {
      this.#shared.leave(this.#seats);
    }
  }
}

/** The worlds under `env`'s wrappers, if it has many agents. */
export function worldsOf(env: VecEnv): MultiAgentVecEnv | undefined {
  return allLayersOf(env).find((layer) => layer instanceof MultiAgentVecEnv);
}

/** What `step` was given, as a Batch. A list needs actions only where `observations` are acting. */
export function actionBatch(env: VecEnv, given: VecActions, observations?: Batch): Batch {
  const { actionSpace, numEnvs } = env;
  const actions = inUnitsOf(actionSpace, given);
  if (actions instanceof Batch) {
    const { columns } = actions;
    const { leaves } = actionSpace;
    let fits = columns.length === leaves.length;
    for (let i = 0; fits && i < leaves.length; i++)
      fits = columns[i].length === numEnvs * leaves[i].space.size;
    if (fits) return actions as Batch;
  } else if (isList(actions) && actions.length === numEnvs) {
    const batch = new Batch(actionSpace, numEnvs);
    observations?.acting!.forEach((isActing, row) => {
      try {
        if (isActing) batch.set(row, inUnitsOf(actionSpace, actions[row]));
      } catch (error) {
        const id = inspect(observations.agents![row]!.id);
        throw new SpaceError(
          `The action for agent ${id} in row ${row} is invalid. ${messageOf(error)}`,
        );
      }
    });
    return batch;
  }
  throw new SpaceError(
    `step() was given ${inspect(given)} but needs a Batch or an array of ${numEnvs} actions of ` +
      `${actionSpace.toString()}: one for each of maxAgents rows in each world.`,
  );
}
