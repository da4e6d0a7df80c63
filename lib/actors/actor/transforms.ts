import { OptionError, inspect, type SpaceValue } from "../../../core/index.js";
import type { Spaces } from "../../../policies/policy.js";
import type { ModuleSource } from "../../../vec-env/env.js";
import { callExport } from "../../../vec-env/sources/module-source.js";

/** A symmetry of an env, such as a mirrored board. Rewards stay as they are. */
export interface Transform<Observation = SpaceValue, Action = SpaceValue> {
  /** Takes one frame as the env gave it, before any normalising or stacking. It may change it in place. */
  observation(observation: Observation): unknown;
  /** The action that does in the transformed env what `action` did in the real one. */
  action(action: Action): unknown;
  /** Needed if the env has masks. */
  actionMask?(mask: Uint8Array): ArrayLike<number | boolean>;
}

/** Calls a module's export with `(options, spaces)`, for one transform or a list of them. */
export async function loadTransforms(
  source: ModuleSource | undefined,
  { observationSpace, actionSpace }: Spaces,
  masked: boolean,
): Promise<Transform[]> {
  if (!source) return [];
  const made = await callExport(source, source.options ?? {}, { observationSpace, actionSpace });
  const transforms = [made].flat() as (Record<string, unknown> | undefined)[];
  const needed = ["observation", "action", ...(masked ? ["actionMask"] : [])];
  for (const transform of transforms) {
    const missing = needed.find((name) => typeof transform?.[name] !== "function");
    if (missing === undefined) continue;
    throw new OptionError(
      `augment's module gave ${inspect(transform)}, which has no ${missing}(). Its export must ` +
        `take (options, spaces) and return { ${needed.join(", ")} }, or a list of those.`,
    );
  }
  return transforms as unknown as Transform[];
}
