import { UsageError, inspect } from "../../core/index.js";
import type { EnvGroup } from "./env-group.js";
import type { SlotState } from "./env-slot.js";

/** What a VecEnv's `getState` gives. It does not depend on where the envs run. */
export type VecEnvState = {
  /** What kind of env each state is of. */
  kinds: string[];
  /** The checksum of each env's options, where they are known. */
  options?: (number | null)[];
  /** Null while the envs await a reset. */
  envs: SlotState[] | null;
  /** The seeds that the next reset will use. */
  seeds: (number | null)[];
  isSeeded: boolean;
};

type EnvIdentities = Required<Pick<VecEnvState, "kinds" | "options">>;

/** For each env, words for its class, its wrappers and its spaces, and its options' checksum. */
export function identitiesOf(groups: readonly EnvGroup[]): EnvIdentities {
  const { observationSpace, actionSpace } = groups[0].buffers.spec;
  const spaces = `${observationSpace.toString()} and ${actionSpace.toString()}`;
  const all = groups.flatMap(({ kinds }) => kinds);
  return {
    kinds: all.map(({ classes }) => `${classes} with ${spaces}`),
    options: all.map(({ options }) => options),
  };
}

/** Refuses the state of other envs than these. */
export function checkState(
  state: unknown,
  { kinds, options }: EnvIdentities,
): asserts state is VecEnvState {
  const given = (state ?? {}) as VecEnvState;
  const fits = (list: unknown): boolean => Array.isArray(list) && list.length === kinds.length;
  if (!fits(given.kinds) || !fits(given.seeds) || (given.envs !== null && !fits(given.envs))) {
    throw new UsageError(
      `setState() was given ${inspect(state)} but needs what getState() returned for a VecEnv ` +
        `of ${kinds.length} envs.`,
    );
  }
  const other = kinds.findIndex((kind, index) => kind !== given.kinds[index]);
  if (other >= 0) {
    throw new UsageError(
      `setState() was given the state of ${given.kinds[other]}, but env ${other} is ${kinds[other]}.`,
    );
  }
  const changed = options.findIndex(
    (own, i) => own !== null && own !== (given.options?.[i] ?? own),
  );
  if (changed >= 0) {
    throw new UsageError(
      `setState() was given the state of envs that were made with other options than env ${changed}.`,
    );
  }
}
