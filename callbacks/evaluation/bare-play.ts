import { rescaledBox, unrepeatable } from "../../core/acting/wrapping.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import type { Model } from "../model.js";

/** Whether `env` lacks the RescaleAction of the model's training, which its agent then makes up for. */
export function playsBare({ playing, actionSpace }: Model, env: VecEnv): boolean {
  const wrapping = playing?.wrapping?.() ?? [];
  const bare = rescaledBox(wrapping, actionSpace);
  return !!bare?.equals(env.actionSpace) && unrepeatable(wrapping).length === 0;
}
