import { nearestName, plain } from "./nearest-name.js";
import { leavesOf, type Group, type Options } from "./schema.js";

/** Names from Stable-Baselines and elsewhere that differ from ours by more than their case, written by `plain`. */
const RENAMED = new Map([
  ["lam", "gaeLambda"],
  ["ntimesteps", "timesteps"],
  ["nenvs", "envsPerWorker"],
  ["timestepsperbatch", "nSteps"],
  ["entcoeff", "entCoef"],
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
  ["envkwargs", "envOptions"],
  ["vecenvcls", "vecEnv"],
  ["wrapperclass", "wrappers"],
  ["wrapperkwargs", "wrappers"],
  ["min", "minimum"],
  ["max", "maximum"],
]);

/** Where the value changes along with the name. */
const ADVICE = new Map([
  ["nminibatches", ", which is nSteps × the number of envs ÷ nminibatches"],
  ["lrschedule", " with a schedule, such as linear(7e-4, 0)"],
]);

const NEVER_SAVED = "It is never saved with a model. Give it to IMPALA's learn(), or as a flag.";

/** Options that have no place here, where the nearest name would mislead. */
const NEEDLESS = new Map([
  ["resetnumtimesteps", "Counters always go on across calls; to start afresh, make a new model."],
  ["savevecnormalize", "A model's file always holds its normaliser."],
  ["returnepisoderewards", "The result always has episodeRewards and episodeLengths."],
  ["intrinsicreward", "It is for algorithms that learn from rollouts: PPO2, A2C, ACKTR and TRPO."],
  ["expertdataset", "GAIL takes one. Any model can clone a dataset with pretrain()."],
  ["redis", NEVER_SAVED],
  ["runname", NEVER_SAVED],
]);

/** Our name for one of Stable-Baselines' options, where the two differ by more than their case. */
export function renamedTo(name: string): string | undefined {
  return RENAMED.get(plain(name));
}

/** The option that `name` stands for, in any case or as Stable-Baselines has it. The `nearest` come first. */
export function optionMeant(
  schema: Pick<Group, "properties">,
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

/**
 * What to tell a user who gave `name` where only `siblings` are known. They lie at `prefix`, such
 * as "policyKwargs.", among `all` the options.
 */
export function unknownOption(
  owner: string,
  name: string,
  siblings: readonly string[],
  prefix = "",
  all: Options = {},
): string {
  if (siblings.length === 0) return `${owner} was given "${prefix}${name}" but takes no options.`;
  const paths = siblings.map((sibling) => prefix + sibling);
  const meant = optionMeant({ properties: all }, name, paths);

  let advice: string;
  if (meant === name || meant?.endsWith(`.${name}`)) {
    advice = `Give it as ${nested(meant)}.`;
  } else if (meant) {
    advice = `Use "${meant}"${ADVICE.get(plain(name)) ?? ""}.`;
  } else {
    advice = NEEDLESS.get(plain(name)) ?? `Did you mean "${prefix}${nearestName(name, siblings)}"?`;
    advice += ` The options are ${siblings.join(", ")}.`;
  }
  return `${owner} has no option "${prefix}${name}". ${advice}`;
}
