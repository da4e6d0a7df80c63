import { EngineError } from "../../core/errors.js";
import type { Slot } from "../../compiler/engine.js";
import { downloadAll } from "../../compiler/transfer.js";

/**
 * Downloads running averages, such as an optimizer's, to save them. If their GPU has failed, they
 * stay as the host last had them, so that the weights can still be saved and trained on.
 */
export function downloadState(slots: readonly Slot[]): Promise<unknown> | undefined {
  return downloadAll(slots)?.catch((error: unknown) => {
    if (!(error instanceof EngineError)) throw error;
  });
}
