import { rescaledBox, unrepeatable } from "../../core/acting/wrapping.js";
import { UsageError } from "../../core/errors.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import { wrappingOf } from "../../vec-env/wrappers/vec/preprocessing-chain.js";
import type { Model } from "../model.js";

/** Whether `env` lacks the RescaleAction of the model's training, which its agent then makes up for. */
export function playsBare({ playing, actionSpace }: Model, env: VecEnv): boolean {
  const wrapping = playing?.wrapping?.() ?? [];
  const bare = rescaledBox(wrapping, actionSpace);
  return !!bare?.equals(env.actionSpace) && unrepeatable(wrapping).length === 0;
}

/** For the command line, which makes the env itself and has none of the user's wrappers. */
export function checkHasWrappers({ playing }: Model, env: VecEnv): void {
  const present = wrappingOf(env).map(({ name }) => name);
  const missing = unrepeatable(playing?.wrapping?.() ?? []).filter(
    (name) => !present.includes(name),
  );
  if (missing.length === 0) return;
  throw new UsageError(
    `The model trained under ${missing.join(" and ")}, which this env lacks, so it would play ` +
      `wrongly. Name built-in wrappers with --wrappers. For your own, give --env a module that ` +
      `returns the wrapped env.`,
  );
}
