// What the child process of `probeEnv` runs.
import { answerOnce } from "../../../host/workers/parent.js";
import { markAsEnvWorker } from "../../../host/workers/worker-mark.js";
import { buildEnvs, discardEnvs, type EnvRecipe } from "../../../vec-env/sources/env-recipe.js";
import { factsOf } from "./probe-env.js";

markAsEnvWorker();
await answerOnce(async (recipe: EnvRecipe) => {
  const envs = await buildEnvs([recipe], 0);
  try {
    return factsOf(envs[0]);
  } finally {
    await discardEnvs(envs);
  }
});
