import { messageOf, OptionError } from "../../core/errors.js";
import { resolveModuleSource } from "../../vec-env/sources/module-source.js";
import { JobPool } from "../../host/workers/job-pool.js";
import { fileURLToPath } from "../../host/node.js";
import type { SearchSpace } from "../search-space.js";

/** Also under a short time limit, a process needs time to start on a busy machine. */
const LEAST_SECONDS = 60;
const DEFAULT_SECONDS = 3600;
/** The longest that a timer can wait. */
const NEVER_MS = 2 ** 31 - 1;

/** Calls `giveUp` once an objective's module has been loading for too long. Clear it when it has loaded. */
export function loadingTimer(
  trialTimeout: number | undefined,
  giveUp: (reason: string) => void,
): NodeJS.Timeout | undefined {
  const seconds = Math.max(trialTimeout ?? DEFAULT_SECONDS, LEAST_SECONDS);
  const reason =
    `it was still loading after ${seconds} s. Move slow work from the top level of the module ` +
    `into the objective.`;
  return 1000 * seconds > NEVER_MS ? undefined : setTimeout(giveUp, 1000 * seconds, reason);
}

export function cannotLoad(url: string, reason: string): OptionError {
  return new OptionError(`Cannot load the objective ${fileURLToPath(url)}: ${reason}`);
}

/** The `space` of an objective's module. It is read in a process that can be killed if it hangs. */
export async function exportedSpace(path: string, trialTimeout?: number): Promise<SearchSpace> {
  const { module } = resolveModuleSource({ module: path });
  const pool = new JobPool<string, SearchSpace>("#dist/tuning/running/space-entry.js", 1);
  const stopper = new AbortController();
  const timer = loadingTimer(trialTimeout, (reason) => stopper.abort(reason));
  try {
    return await pool.run(module, { signal: stopper.signal });
  } catch (error) {
    throw cannotLoad(module, messageOf(stopper.signal.reason ?? error));
  } finally {
    clearTimeout(timer);
    await pool.close();
  }
}
