// What the child process of `probeEnv` runs.
import { Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import { deserialize, serialize } from "node:v8";
import { packError } from "../../../vec-env/remote/protocol.js";
import { CHANNEL_FD } from "../../../host/workers/child.js";
import { markAsEnvWorker } from "../../../host/workers/worker-mark.js";
import { buildEnvs, discardEnvs } from "../../../vec-env/sources/env-recipe.js";
import type { EnvRecipe } from "../../../vec-env/sources/env-recipe.js";
import { factsOf } from "./probe-env.js";
import type { ProbeAnswer } from "./probe-env.js";

async function probe(recipe: EnvRecipe): Promise<ProbeAnswer> {
  const envs = await buildEnvs([recipe], 0);
  try {
    return { facts: factsOf(envs[0]) };
  } finally {
    await discardEnvs(envs);
  }
}

markAsEnvWorker();
const recipe = deserialize(await buffer(process.stdin)) as EnvRecipe;
const answer = await probe(recipe).catch((error: unknown) => ({ error: packError(error) }));
new Socket({ fd: CHANNEL_FD }).end(serialize(answer), () => process.exit(0));
