import { OptionError } from "../../core/errors.js";
import type { EnvRecipe } from "../sources/env-recipe.js";
import type { EnvGroup } from "../stepping/env-group.js";
import { waitFor } from "../waiting.js";
import { startProcess, startThread } from "../../host/workers/launch.js";
import { RemoteGroup } from "./remote-group.js";
import { RecoveringGroup } from "./recovering-group.js";
import { usableCores } from "../../host/workers/core-share.js";
import { checkNotInWorker } from "../../host/workers/worker-mark.js";
import type { WorkerKind, WorkerVecEnvOptions } from "./worker-vec-envs.js";

/** Shares the envs among workers, and waits until all are made. If one fails, none is left. */
export async function startGroups(
  kind: WorkerKind,
  recipes: readonly EnvRecipe[],
  options: WorkerVecEnvOptions,
): Promise<EnvGroup[]> {
  const { nWorkers = usableCores(), stepTimeout = Infinity } = options;
  const { restart = false, recycleEpisodes = Infinity, autoReset = true } = options;
  checkNotInWorker(kind);
  recipes.forEach((recipe) => checkHasNoFunctions(kind, recipe));

  const start = kind === "SubprocVecEnv" ? startProcess : startThread;
  const count = Math.min(nWorkers, recipes.length);
  const [hasOwnCore, maySpin] = [count <= usableCores(), count < usableCores()];
  const groups: RemoteGroup[] = [];
  try {
    for (let worker = 0; worker < count; worker++) {
      const [first, end] = [worker, worker + 1].map((i) => Math.ceil((i * recipes.length) / count));
      const opening = { recipes: recipes.slice(first, end), first, autoReset, hasOwnCore };
      const launch = () =>
        start("#dist/vec-env/remote/worker-entry.js", { nEnvs: end - first, maySpin });
      groups.push(new RemoteGroup(launch, opening, stepTimeout));
    }
    await waitFor("vecEnv", "Making the envs", Promise.all(groups.map((group) => group.open())));
  } catch (error) {
    await closeGroups(groups);
    throw error;
  }
  if (!restart && recycleEpisodes === Infinity) return groups;
  const policy = { restart, recycleEpisodes, autoReset };
  return groups.map((group) => new RecoveringGroup(group, policy));
}

/** Closes groups on the way out of an error, which a failure to close must not hide. */
export async function closeGroups(groups: readonly EnvGroup[]): Promise<void> {
  await Promise.allSettled(groups.map((group) => group.close()));
}

function checkHasNoFunctions(kind: WorkerKind, { source, wrappers = [] }: EnvRecipe): void {
  const refuse = (what: string, example: string): never => {
    throw new OptionError(
      `A ${kind} cannot send a function to its workers. Export the ${what} from a file, as in ` +
        `export default class My${example} { … }, and name that file instead: ` +
        `{ module: "./my-${what}.js", options: { … } }. Or keep the function, with a DummyVecEnv.`,
    );
  };
  if (typeof source === "function") refuse("env", "Env");
  if (wrappers.some((wrapper) => typeof wrapper === "function")) refuse("wrapper", "Wrapper");
}
