// A world does not say whose turn it is, so an agent that is not told finds out by trying.
import { UsageError } from "../errors.js";
import { loadState, nextPlayer, playMove, saveState } from "./world.js";
import type { World } from "./world.js";

/** A game in which one player makes so many first moves is taken to have no other. */
const LONGEST_TURN = 100;

interface Players {
  readonly ids: readonly string[];
  /** Whether `step` looks only at the action of the player whose turn it is. */
  readonly readsOnlyMover: boolean;
}

const KNOWN = new WeakMap<World, Players>();

/** The one player from whom `world` takes the legal move `action`. Actions count from `start`. */
export function findMover(world: World, action: number, start: number): string {
  const state = saveState(world);
  try {
    if (!KNOWN.has(world)) KNOWN.set(world, meetPlayers(world, start));
    const { ids, readsOnlyMover } = KNOWN.get(world)!;
    let cause: unknown;
    const movers = ids.filter((id) => {
      loadState(world, state);
      try {
        // Stopped at once, since a world that is handed no action may do anything.
        return !!tryMove(world, id, action, () => readsOnlyMover);
      } catch (error) {
        if (error !== OUT_OF_TURN) cause = error;
        return false;
      }
    });
    if (movers.length === 1) return movers[0];
    throw new UsageError(
      `The agent cannot tell whose turn it is: the world took the move ${action} from ` +
        `${movers.length > 0 ? "both players. Say which" : "no player. Check the mask, or say which"} ` +
        `is to move, as in act(observation, mask, { world, id: ${JSON.stringify(ids[0])} }).`,
      { cause },
    );
  } finally {
    loadState(world, state);
  }
}

const OUT_OF_TURN = new Error("It is the other player's turn.");

/** Plays the start of a game, until each player has moved. */
function meetPlayers(world: World, start: number): Players {
  const ids = new Set<string>();
  let readsOnlyMover = true;
  let id = nextPlayer(world.reset() as Parameters<typeof nextPlayer>[0]);
  for (let moves = 0; id !== undefined && ids.size < 2 && moves < LONGEST_TURN; moves++) {
    ids.add(id);
    const action = start + Array.from(world.actionMask?.(id) ?? [1]).findIndex(Boolean);
    id = nextPlayer(tryMove(world, id, action, () => (readsOnlyMover = false)));
  }
  return { ids: [...ids], readsOnlyMover };
}

/** `stops` is asked whenever the world looks for another player's action. */
function tryMove(world: World, id: string, action: number, stops: () => boolean) {
  const get = (actions: Record<string, never>, key: string | symbol): unknown => {
    if (typeof key === "string" && !(key in actions) && stops()) throw OUT_OF_TURN;
    return Reflect.get(actions, key);
  };
  const step: World["step"] = (actions) => world.step(new Proxy(actions, { get }));
  return playMove({ step } as World, id, action);
}
