import { OptionError, inspect } from "../core/index.js";
import { importExport } from "../vec-env/sources/module-source.js";
import { ALGORITHMS, BaseModel, type ModelClass, type SavedModel } from "../lib/index.js";
import { isModulePath } from "./env-source.js";

export function builtInAlgorithm(name: unknown = "ppo"): ModelClass {
  const key = String(name).toLowerCase();
  if (Object.hasOwn(ALGORITHMS, key)) return ALGORITHMS[key];
  throw new OptionError(
    `There is no algorithm ${inspect(name)}. Choose from ${Object.keys(ALGORITHMS).join(", ")}, auto, ` +
      `or give the path of your own, as in --algo ./my-algo.js.`,
  );
}

/** What `--algo` stands for: a built-in algorithm, or the default export of a module. */
export async function findAlgorithm(algo: unknown): Promise<ModelClass> {
  if (!isModulePath(algo)) return builtInAlgorithm(algo);
  const module = algo as string;
  const exported = (await importExport({ module })) as ModelClass | null;
  if (exported?.prototype instanceof BaseModel) return exported;
  throw new OptionError(
    exported?.optionSchema
      ? `${module} imports another copy of steady-rl than this command's. Run the command of that ` +
          `copy: npx steady-rl, in the module's project.`
      : `The default export of ${module} is ${inspect(exported)} but must be an algorithm, as in ` +
          `"export default defineAlgorithm({ … });".`,
  );
}

/**
 * The class that loads a saved model. Only `algo`, which the user gave, can name a module.
 * `ofRun` is what the model's run folder says, if it lies in one.
 */
export async function algorithmOfModel(
  file: string,
  { algorithm: name }: SavedModel,
  algo: unknown,
  ofRun: unknown,
): Promise<ModelClass> {
  if (!algo && (isModulePath(ofRun) || !Object.hasOwn(ALGORITHMS, name.toLowerCase()))) {
    throw new OptionError(
      `${file} was trained with ${inspect(name)}, an algorithm that is not built in, and a ` +
        `model's file never loads code. Give its module, as in --algo ./my-algo.js.`,
    );
  }
  const Algorithm = await findAlgorithm(algo ?? name);
  if (Algorithm.optionSchema.title === name) return Algorithm;
  throw new OptionError(
    `${file} has the algorithm ${inspect(name)}, which --algo cannot change to ` +
      `${inspect(Algorithm.optionSchema.title)}. Give the one that it was trained with.`,
  );
}
