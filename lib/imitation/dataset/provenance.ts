import type { Serializable } from "../../../core/serializable.js";
import type { Spaces } from "../../../policies/policy.js";
import type { Env } from "../../../vec-env/env.js";
import { UNKNOWN_ORIGIN, distinctProvenance, kindOf } from "../../../vec-env/stepping/env-kind.js";
import { isVecEnv } from "../../../vec-env/vec-env.js";

type Provenance = readonly Serializable[];

/** The provenance of an env or a VecEnv. Bare spaces have none. */
export function provenanceOf(spaces: Spaces): Provenance {
  if (isVecEnv(spaces)) return spaces.provenance ?? [];
  return "step" in spaces ? distinctProvenance([kindOf(spaces as Env).provenance]) : [];
}

/** A model's records, once it has learned from a dataset. */
export function withLearned(own: Provenance, learned: Provenance): Provenance {
  return own.length > 0 ? joinProvenance([own, learned]) : learned;
}

/** The records of several sources, the latest last. A source with none is marked as unknown. */
export function joinProvenance(sources: readonly Provenance[]): Provenance {
  const records = sources.flat();
  const hasGap = records.length > 0 && sources.some(({ length }) => length === 0);
  return distinctProvenance(hasGap ? [UNKNOWN_ORIGIN, ...records] : records);
}
