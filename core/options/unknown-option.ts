import { OptionError } from "../errors.js";
import { nearestName, plain } from "../../vec-env/known-options.js";
import { leavesOf, type OptionSchema } from "./schema.js";

/** Stable-Baselines names that differ from ours by more than their case, written by `plain`. */
const RENAMED = new Map([
  ["lam", "gaeLambda"],
  ["ntimesteps", "timesteps"],
  ["nenvs", "envsPerWorker"],
  ["noptepochs", "nEpochs"],
  ["nminibatches", "batchSize"],
  ["epsilon", "rmsPropEps"],
  ["alpha", "policyKwargs.optimizerKwargs.alpha"],
  ["rpropepsilon", "rmsPropEps"],
  ["rpropalpha", "policyKwargs.optimizerKwargs.alpha"],
  ["lrschedule", "learningRate"],
  ["lr", "learningRate"],
  ["explorationrate", "explorationInitialEps"],
  ["actorlr", "actorLearningRate"],
  ["criticlr", "criticLearningRate"],
  ["clipnorm", "maxGradNorm"],
  ["prioritizedreplaybetaiters", "scheduleTimesteps"],
  ["noisetype", "actionNoise"],
  ["noisestd", "actionNoise"],
  ["targetnetworkupdatefreq", "targetUpdateInterval"],
  ["nbtrainsteps", "gradientSteps"],
  ["nbrolloutsteps", "trainFreq"],
  ["memorylimit", "bufferSize"],
  ["device", "engine"],
  ["actfun", "policyKwargs.activation"],
  ["activationfn", "policyKwargs.activation"],
  ["layers", "policyKwargs.netArch"],
  ["nlstm", "policyKwargs.lstmHiddenSize"],
  ["featuresextractorclass", "policyKwargs.extractor"],
  ["cnnextractor", "policyKwargs.extractor"],
  ["featureextraction", "policyKwargs.extractor"],
  ["featuresextractorkwargs", "policyKwargs.featuresDim"],
  ["cnnoutputdim", "policyKwargs.featuresDim"],
  ["optimizerclass", "policyKwargs.optimizer"],
]);

/** Where the value changes along with the name. */
const ADVICE = new Map([
  ["nminibatches", ", which is nSteps × the number of envs ÷ nminibatches"],
  ["lrschedule", " with a schedule, such as linear(7e-4, 0)"],
]);

/** Our name for one of Stable-Baselines' options, where the two differ by more than their case. */
export function renamedTo(name: string): string | undefined {
  return RENAMED.get(plain(name));
}

/** The option that `name` stands for, in any case or as Stable-Baselines has it. The `nearest` come first. */
export function optionMeant(
  schema: OptionSchema,
  name: string,
  nearest: readonly string[] = Object.keys(schema.properties),
): string | undefined {
  const known = [...nearest, ...leavesOf(schema).map((leaf) => leaf.path.join("."))];
  return (
    known.find((option) => plain(option.slice(option.lastIndexOf(".") + 1)) === plain(name)) ??
    known.find((option) => option === renamedTo(name))
  );
}

/** How an option such as "policyKwargs.netArch" is written in code. */
export function nested(option: string): string {
  return option.split(".").reduceRight((inner, key) => `{ ${key}: ${inner} }`, "…");
}

/** The error for an option that `schema` lacks. `siblings` are the names it has at that level. */
export function unknownOption(
  schema: OptionSchema,
  path: readonly string[],
  siblings: readonly string[],
): OptionError {
  const name = path[path.length - 1];
  const inGroup = (sibling: string): string => [...path.slice(0, -1), sibling].join(".");
  const meant = optionMeant(schema, name, siblings.map(inGroup));

  let advice: string;
  if (meant === name || meant?.endsWith(`.${name}`)) {
    advice = `Give it as ${nested(meant)}.`;
  } else if (meant) {
    advice = `Use "${meant}"${ADVICE.get(plain(name)) ?? ""}.`;
  } else if (name === "redis" || name === "runName") {
    advice = "It is never saved with a model. Give it to IMPALA's learn(), or as a flag.";
  } else {
    const nearest = nearestName(name, siblings);
    advice = `Did you mean "${inGroup(nearest)}"? The options are ${siblings.join(", ")}.`;
  }
  return new OptionError(`${schema.title} has no option "${path.join(".")}". ${advice}`);
}
