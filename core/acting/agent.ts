// What agents look like to their users. `Player` makes them.
import type { Batch } from "../batch.js";
import type { World } from "../search/world.js";
import type { SpaceValue } from "../spaces/index.js";

type Mask = ArrayLike<number | boolean>;

/** Plays with a model on raw observations. It keeps any frame stack and recurrent state itself. */
export interface Agent {
  /** Only an agent that searches has it. Such an agent takes one observation at a time, and its world. */
  readonly simulations?: number;
  act(observations: Batch, actionMask?: Mask): Batch;
  act<Action extends SpaceValue = SpaceValue>(
    observation: unknown,
    actionMask?: Mask,
    turn?: Turn,
  ): Action;
  /** Starts a new episode. A Batch from a VecEnv says so itself. */
  reset(): void;
}

/** What `model.agent` gives. */
export interface ModelAgent extends Agent {
  /** Takes the place of `act`, and also tells what lay behind the action. */
  decide(observations: Batch, actionMask?: Mask): Decision<Batch, Float32Array>;
  decide<Action extends SpaceValue = SpaceValue>(
    observation: unknown,
    actionMask?: Mask,
    turn?: Turn,
  ): Decision<Action>;
}

/** What an agent with `simulations` searches from. Any other agent ignores it. */
export interface Turn {
  /** The `MultiAgentEnv` whose observation this is. It is left as it was. */
  world?: World;
  /** The player to move. The agent finds that out itself, unless the world takes moves from both. */
  id?: string;
}

/** What `agent.decide` returns. For a Batch, each array has the rows end to end. */
export interface Decision<Action, Value = number> {
  action: Action;
  /**
   * Of each option of each choice, before any `temperature`: the search's, or else the network's.
   * For MultiBinary, of each switch being on.
   */
  probabilities?: Float32Array;
  /** The return that the search or the critic expects. A web export has a critic if made with `details`. */
  value?: Value;
  /** After a search: the value of each move, or NaN for one that it did not try. */
  actionValues?: Float32Array;
}

/** The options of `model.crowd`. */
export interface CrowdOptions {
  /** Takes the most likely actions rather than samples. */
  deterministic?: boolean;
  /** Samples in proportion to probability^(1 / temperature). 0 is deterministic, and more is wilder. */
  temperature?: number;
  /** Makes the agent's samples repeatable, whatever other agents there have been. */
  seed?: number;
  /**
   * Plays in an env that has the wrappers of training, as `predict` does, rather than in the bare
   * env. For an exported agent, that was settled by the export.
   */
  wrapped?: boolean;
}

/** The options of `model.agent`. */
export interface AgentOptions extends CrowdOptions {
  /**
   * In a game of two players who take turns, looks ahead by this many simulations for each move.
   * It then plays the best move that it finds, unless given a `temperature`. 0 is no search.
   */
  simulations?: number;
}

/** Plays for any number of members at once, and keeps each one's frame stack and recurrent state. */
export interface Crowd {
  /** An action for each id that has an observation. An id that is new begins an episode. */
  act<Action extends SpaceValue = SpaceValue>(
    observations: Readonly<Record<string, unknown>>,
    actionMasks?: Readonly<Record<string, Mask | undefined>> | ((id: string) => Mask),
  ): Record<string, Action>;
  /** Forgets a member whose episode has ended. One that is only left out of `act` is remembered. */
  remove(id: string): void;
  /** Forgets every member. */
  reset(): void;
}
