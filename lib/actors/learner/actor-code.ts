import { OptionError } from "../../../core/errors.js";
import type { EnvRecipe } from "../../../vec-env/sources/env-recipe.js";
import { resolveModuleSource } from "../../../vec-env/sources/module-source.js";
import { checkHasCode } from "../../model/custom/custom-part.js";
import { trainsAsItsGraph } from "../../model/custom/graph-gradients.js";
import type { ModelParts } from "../../model/model-parts.js";
import type { ActorOptions } from "../options.js";
import type { ActorCode } from "../transport.js";
import { entryPath, type Entry } from "../../../host/workers/entry-path.js";
import type { ModuleSource } from "../../../vec-env/env.js";

/** The modules that this machine's workers load. They get any other network as its graph. */
export function actorCode(
  { custom, options, policy }: ModelParts<ActorOptions>,
  env: EnvRecipe,
  trainedBy: ModuleSource | undefined,
): ActorCode {
  checkHasCode(custom);
  if (custom && !custom.source) {
    const { graph } = custom;
    if (!graph || (trainedBy && !trainsAsItsGraph(custom, policy.observationSpace))) {
      throw new OptionError(
        `The custom network ${graph ? "has gradients or a training mode of its own" : "cannot be traced"}, ` +
          `so the workers need its code, and a function cannot be sent to them. Export it from a ` +
          `file, as in export default () => (observation, net) => …, and give { module: "./my-network.js" }.`,
      );
    }
  }
  const { augment } = options;
  const given = typeof augment === "string" ? { module: augment } : augment;
  const located = (source: ModuleSource): ModuleSource => {
    const { module } = source;
    const isBuiltIn = typeof module === "string" && module.startsWith("#dist/");
    return resolveModuleSource(
      isBuiltIn ? { ...source, module: entryPath(module as Entry) } : source,
    );
  };
  const algorithm = trainedBy && located(trainedBy);
  return {
    env,
    network: custom?.source,
    algorithm,
    augment: given ? resolveModuleSource(given) : undefined,
  };
}
