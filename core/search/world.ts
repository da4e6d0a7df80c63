// A game of two players who take turns, as the search plays it.
import { isThenable } from "../and-then.js";
import { copyData } from "../copy-data.js";
import { EnvError, OptionError, UsageError } from "../errors.js";
import { inspect } from "../inspect.js";

type ByPlayer<Value> = Record<string, Value | undefined>;

interface Outcome {
  readonly observations: ByPlayer<unknown>;
  readonly rewards?: ByPlayer<number>;
  readonly terminated?: ByPlayer<boolean>;
  readonly truncated?: ByPlayer<boolean>;
}

/** What a search needs of a `MultiAgentEnv`. No method may return a promise. */
export interface World {
  readonly maxAgents?: number;
  reset(): unknown;
  step(actions: Record<string, never>): unknown;
  actionMask?(id: string): ArrayLike<number | boolean>;
  getState?(): unknown;
  setState?(state: unknown): unknown;
}

/** `owner` is what would search it. */
export function checkWorld(owner: string, world: World | undefined): asserts world is World {
  const methods = ["step", "getState", "setState"] as const;
  const missing = methods.filter((name) => typeof world?.[name] !== "function");
  if (missing.length > 0) {
    throw new OptionError(
      `${owner} tries moves in the world and takes them back, so it needs a MultiAgentEnv with ` +
        `getState() and setState(). What it was given has no ${missing.join("(), ")}().`,
    );
  }
  if ((world!.maxAgents ?? 2) === 2) return;
  throw new OptionError(
    `${owner} needs two players who take turns, but the world's maxAgents is ${world!.maxAgents}. ` +
      `For any other, use PPO2 without a search.`,
  );
}

// States are copied both ways, since a world may go on changing what it has given or taken.
export function saveState(world: World): unknown {
  return copyData(now("getState", world.getState!()));
}

export function loadState(world: World, state: unknown): void {
  now("setState", world.setState!(copyData(state)));
}

export function playMove(world: World, player: string, action: number): Outcome {
  return now("step", world.step({ [player]: action as never })) as Outcome;
}

/** Who moves next, if the game goes on. One that is truncated is over too. */
export function nextPlayer({ observations, terminated, truncated }: Outcome): string | undefined {
  let next: string | undefined;
  for (const id in observations) {
    if (observations[id] === undefined || terminated?.[id] || truncated?.[id]) continue;
    if (next !== undefined) throw movesAtOnce(next, id);
    next = id;
  }
  return next;
}

export function movesAtOnce(first: string, second: string): EnvError {
  return new EnvError(
    `A search needs players who take turns, but ${inspect(first)} and ${inspect(second)} are to ` +
      `move at once. Put only the next to move in observations, or use PPO2 with selfPlay.`,
  );
}

/** Half of what `player` got more than the other. Where one's gain is the other's loss, that is its reward. */
export function payoff({ rewards }: Outcome, player: string): number {
  let lead = 0;
  for (const id in rewards) lead += (id === player ? 1 : -1) * (rewards[id] ?? 0);
  if (Number.isFinite(lead)) return lead / 2;
  throw new EnvError(`In a search, the rewards were ${inspect(rewards)}, but must be finite.`);
}

function now(method: string, result: unknown): unknown {
  if (!isThenable(result)) return result;
  throw new UsageError(`A search cannot wait for the world, so its ${method}() must not be async.`);
}
