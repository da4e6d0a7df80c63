import { availableParallelism, environment } from "../platform.js";

const VARIABLE = "STEADY_RL_CORES";

/** The cores that this process counts on: all, or its share if it is one of several jobs. */
export function usableCores(): number {
  const share = Number(environment[VARIABLE]);
  return Number.isSafeInteger(share) && share > 0 ? share : availableParallelism();
}

/** The environment for each of `nJobs` processes that divide this one's cores. */
export function shareCores(nJobs: number): Record<string, string> {
  const share = Math.max(1, Math.floor(usableCores() / nJobs));
  return { ...environment, [VARIABLE]: String(share) };
}
