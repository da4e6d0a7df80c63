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

/** Any wrapper of the same kind will do, such as one that adds no noise where training's did. */
export function checkHasWrappers({ playing }: Model, env: VecEnv): void {
  const present = wrappingOf(env);
  const missing = (playing?.wrapping?.() ?? []).filter((wrapper) =>
    (["observations", "actions"] as const).some(
      (kind) => wrapper[kind] === "values" && !present.some((other) => other[kind]),
    ),
  );
  if (missing.length === 0) return;
  throw new UsageError(
    `The model trained under ${missing.map(({ name }) => name).join(" and ")}, which this env ` +
      `lacks, so it would play wrongly. Wrap the env as in training; to do without a wrapper's ` +
      `effect, give one that changes nothing. On the command line, name built-in wrappers with ` +
      `--wrappers, or give --env a module that returns the wrapped env.`,
  );
}
