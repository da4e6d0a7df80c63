import type { Agent } from "../../core/acting/player.js";
import { inUnitsOf } from "../../core/acting/rescaled-actions.js";
import { rowsWhere } from "../../core/copy-arrays.js";
import {
  Batch,
  OptionError,
  Random,
  SpaceError,
  inspect,
  isThenable,
  messageOf,
} from "../../core/index.js";
import type { RandomState, Serializable, Space, SpaceValue } from "../../core/index.js";
import type { Awaitable } from "../env.js";
import type { MultiAgentEnv } from "./multi-agent-env.js";
import { randomActions } from "../random-actions.js";

/** What a scripted player is told beside its observation and its mask. */
export interface PlayerContext<World = MultiAgentEnv> {
  id: string;
  /** The world itself, where it runs on this thread. Leave it as it was. */
  world: World | undefined;
}

/** Chooses one agent's action. It may be async, as where a person plays. */
export type PlayerFunction<Observation = SpaceValue, World = MultiAgentEnv> = (
  observation: Observation,
  actionMask: Uint8Array | undefined,
  context: PlayerContext<World>,
) => unknown;

/** Plays agents that do not learn: a model, which samples, one of its agents, or a function. */
export type FixedPlayer =
  | { agent(options?: { deterministic?: boolean; seed?: number }): Agent }
  | Agent
  // A method's parameters are compared both ways, so a function may name its own types.
  | { play(...given: Parameters<PlayerFunction>): unknown }["play"]
  | "random";

/** A player at work. */
export interface Mover {
  /** Gives an action for each row that is `acting`. */
  readonly move: (observations: Batch) => Awaitable<Batch>;
  seed?(seed: number): void;
  getState?(): Serializable;
  setState?(state: Serializable): void;
}

/** The worlds that a player moves in. */
export interface Stage {
  readonly actionSpace: Space;
  readonly maxAgents: number;
  /** Empty where they run in workers. */
  readonly worlds: readonly MultiAgentEnv[];
}

/** `what` names the player in errors. */
export function moverOf(
  player: FixedPlayer,
  stage: Stage,
  what: string,
  deterministic?: boolean,
): Mover {
  if (player === "random") return randomMover(stage);
  if (typeof player === "function") return { move: functionMove(player, stage) };
  const given = Object(player) as Partial<Agent & Extract<FixedPlayer, { agent: unknown }>>;
  if (typeof (given.agent ?? given.act) !== "function") {
    throw new OptionError(
      `${what} is ${inspect(player)} but must be a model, an agent, "random", or a function such ` +
        `as (observation, actionMask) => action.`,
    );
  }
  let agent = given.agent ? undefined : (given as Agent);
  if (agent?.simulations) return { move: functionMove(agent.act.bind(agent), stage) };
  let seed: number | undefined;
  let checked: Space | undefined;
  return {
    move(observations) {
      const actions = (agent ??= given.agent!({ deterministic, seed })).act(observations);
      if (actions.space === checked || actions.space.equals(stage.actionSpace)) {
        checked = actions.space;
        return actions;
      }
      throw new SpaceError(
        `${what} has the actions ${actions.space.toString()}, but the world needs ` +
          `${stage.actionSpace.toString()}. Use a model that was trained for it.`,
      );
    },
    seed(value) {
      // Not the seed itself, with which the same model may be playing the other side.
      seed = new Random(value, what).integer(2 ** 31);
      if (given.agent) agent = undefined;
    },
  };
}

function randomMover({ actionSpace }: Stage): Mover {
  let random = new Random();
  return {
    move: ({ size, actionMasks }) => randomActions(actionSpace, size, actionMasks, random),
    seed: (seed) => void (random = new Random(seed, "random player")),
    getState: () => random.getState(),
    setState: (state) => random.setState(state as RandomState),
  };
}

function functionMove(
  player: PlayerFunction,
  { actionSpace, maxAgents, worlds }: Stage,
): Mover["move"] {
  return async (observations) => {
    const { size, acting, agents, actionMasks } = observations;
    const flags = (actionMasks?.length ?? 0) / size;
    const actions = new Batch(actionSpace, size);
    for (const row of rowsWhere(acting!)) {
      const { id } = agents![row]!;
      const mask = actionMasks?.slice(row * flags, (row + 1) * flags);
      const world = worlds[Math.floor(row / maxAgents)];
      const chosen = player(observations.at(row), mask, { id, world });
      const action: unknown = isThenable(chosen) ? await chosen : chosen;
      try {
        actions.set(row, inUnitsOf(actionSpace, action));
      } catch (cause) {
        throw new SpaceError(
          `The action that a function chose for agent ${inspect(id)} does not fit. ${messageOf(cause)}`,
          { cause },
        );
      }
    }
    return actions;
  };
}
