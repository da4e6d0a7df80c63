import { clamp } from "../../core/arrays.js";
import { OptionError, TrainingError } from "../../core/errors.js";
import { Pacer } from "../../host/pacer.js";
import { longestSequence } from "../buffers/sequences.js";
import { scheduleValue } from "../../core/schedules.js";
import { checkHasCode } from "../model/custom/custom-part.js";
import type { ModelOptions } from "../model/model-options.js";
import type { ModelInternals } from "../model/base-model.js";
import type { ModelParts } from "../model/model-parts.js";
import { ModelEngines } from "../model/model-engines.js";
import { estimateWorkload } from "../model/workload.js";
import { Cloner } from "./cloning/cloner.js";
import type { Totals } from "./cloning/cloner.js";
import { Demonstrations } from "./cloning/demonstrations.js";
import { minibatches } from "./cloning/minibatches.js";
import { indices, splitEpisodes, splitOf } from "./cloning/split.js";
import type { Split } from "./cloning/split.js";
import { withLearned } from "./dataset/provenance.js";
import { checkIsDataset } from "./expert-dataset.js";
import type { ExpertDataset } from "./expert-dataset.js";
import { checkPretrainOptions } from "./pretrain-options.js";
import type { PretrainEpoch, PretrainOptions, PretrainResult } from "./pretrain-options.js";

type Parts = ModelParts<ModelOptions>;

/** What an epoch goes over, and the shape of its minibatches. */
interface Plan {
  readonly training: Split;
  readonly validation: Split | undefined;
  readonly width: number;
  readonly length: number;
}

/** It leaves a clone about the entropy that SAC steers to. From a sharper one, SAC's weight of it would run away. */
const SOFT_ENT_COEF = 0.4;

const steersEntropyOfChoices = ({ options, policy }: Parts): boolean =>
  "targetEntropy" in options && policy.actionSpace.type === "Discrete";

/** Behavioural cloning, for any model. See `BaseModel.pretrain`. `onLearned` follows each change of the weights. */
export async function pretrain(
  model: ModelInternals,
  dataset: ExpertDataset,
  options: PretrainOptions,
  onLearned: () => void,
): Promise<PretrainResult> {
  const { parts, training } = model;
  checkIsDataset("pretrain", dataset);
  checkPretrainOptions(options);
  checkSuitsPolicy(parts, options);
  checkHasCode(parts.custom);
  const plan = planEpochs(parts, dataset, options);
  const { width, length } = plan;
  const rows = width * length;
  const masked = [dataset, options.validationData].some((data) => data?.steps.actionMasks);

  const workload = estimateWorkload(parts.store.specs, { batchSize: rows }, rows);
  const { engine, cloner } = await new ModelEngines().start(parts.options, workload, (engine) => ({
    engine,
    cloner: new Cloner(engine, {
      ...{ policy: parts.policy, store: parts.store, rows, width, masked },
      frozenParameters: parts.options.frozenParameters,
      validates: !!plan.validation,
      meanWeight: (rows * plan.training.weight) / plan.training.size,
      entCoef: options.entCoef ?? (steersEntropyOfChoices(parts) ? SOFT_ENT_COEF : 0),
      maxGradNorm: options.maxGradNorm ?? 1,
    }),
  }));
  const { normalizer } = parts.preprocessing;
  const provenance = withLearned(model.provenance, dataset.steps.provenance);
  const { edits } = parts.store;
  let restoreNormalizer: (() => void) | undefined;
  try {
    if (normalizer?.options.training)
      restoreNormalizer = plan.training.data.updateNormalizer(plan.training.rows);
    return await runEpochs(parts, cloner, plan, options, () => {
      training.usesMasks ||= !!dataset.steps.actionMasks;
      model.provenance = provenance;
      // With an epsilon they are a VecNormalize's, which go on as in Stable-Baselines3.
      if (normalizer?.options.epsilon === null) normalizer.settleObservations();
      onLearned();
    });
  } finally {
    // If no epoch ended, the weights are the old ones, which need the old statistics.
    if (parts.store.edits === edits) restoreNormalizer?.();
    engine.dispose();
  }
}

function checkSuitsPolicy(
  { policy, store }: Parts,
  { sequenceLength, entCoef }: PretrainOptions,
): void {
  const matrices = store.specs.filter(({ shape }) => shape.length === 2);
  if (matrices.length > 1 && !matrices.some(({ name }) => store.find(name)!.some(Boolean))) {
    throw new OptionError(
      "pretrain cannot fit hidden layers whose weights are all 0, since they pass no gradient. " +
        "For ARS, make the model with zeroPolicy: false.",
    );
  }
  if (sequenceLength !== undefined && policy.stateSize === 0) {
    throw new OptionError(
      `pretrain was given sequenceLength, but the policy has no memory. Use a recurrent one, such ` +
        `as "MlpLstmPolicy", or leave it out.`,
    );
  }
  if (entCoef && policy.actionSpace.type === "Box") {
    throw new OptionError(
      "pretrain was given entCoef, but for continuous actions it fits only the mean. Set their " +
        "deviation with policyKwargs.logStdInit, and leave entCoef out.",
    );
  }
}

function planEpochs(
  { policy, preprocessing, random }: Parts,
  dataset: ExpertDataset,
  { validationData, validationSplit, batchSize, sequenceLength }: PretrainOptions,
): Plan {
  const isRecurrent = policy.stateSize > 0;
  const [data, validated = data] = [dataset, validationData].map(
    (given) => given && new Demonstrations(given.steps, preprocessing, policy.actionSpace),
  );
  const share = validationData ? 0 : validationSplit;
  const episodes = splitEpisodes(dataset.numEpisodes, share, random.seed);
  const heldOut = validationData ? indices(validationData.numEpisodes) : episodes.validation;
  const training = splitOf("training", data!, episodes.training, isRecurrent);
  const validation =
    heldOut.length > 0 ? splitOf("validation", validated!, heldOut, isRecurrent) : undefined;

  const nSteps = training.firsts.reduce((most, row) => Math.max(most, training.lengthOf(row)), 1);
  const length = isRecurrent ? longestSequence({ nSteps, sequenceLength }) : 1;
  const width = Math.round((batchSize ?? Math.max(64, 8 * length)) / length);
  return { training, validation, length, width: clamp(width, 1, training.firsts.length) };
}

async function runEpochs(
  { store, random, policy }: Parts,
  cloner: Cloner,
  { training, validation, width, length }: Plan,
  { nEpochs = 10, learningRate = 1e-3, keepBest = true, onEpoch, signal }: PretrainOptions,
  onCommit: () => void,
): Promise<PretrainResult> {
  const pacer = new Pacer();
  let rowsLeft = nEpochs * training.size;
  const pass = async (split: Split): Promise<Totals> => {
    for (const batch of minibatches(split, width, length)) {
      if (signal?.aborted) break;
      let rate: number | undefined;
      if (split === training) {
        rate = scheduleValue(learningRate, rowsLeft / (nEpochs * training.size), "learningRate");
        rowsLeft -= batch.size;
      }
      const wait = cloner.step(split.data, batch, rate) ?? pacer.tick();
      if (wait) await wait;
    }
    return cloner.endPass();
  };

  const hasAccuracy = policy.actionSpace.leaves.every(({ space }) => space.type !== "Box");
  const history: PretrainEpoch[] = [];
  let best: { epoch: PretrainEpoch; values: Float32Array } | undefined;
  while (history.length < nEpochs) {
    random.get("pretrain").shuffle(training.firsts);
    const trained = await pass(training);
    const scored = validation && (await pass(validation));
    if (signal?.aborted) break;
    if (!Number.isFinite(trained.loss) || !(await cloner.commit())) {
      throw new TrainingError(
        "pretrain stopped because the loss turned NaN or infinite. Lower learningRate, or give the model " +
          "normalize: true if observations are huge. The model keeps the weights of its last whole epoch.",
      );
    }

    onCommit();
    const epoch = {
      epoch: history.length + 1,
      loss: trained.loss / trained.weight,
      ...(hasAccuracy && { accuracy: trained.matches / trained.weight }),
      ...(scored && { validationLoss: scored.loss / scored.weight }),
      ...(scored && hasAccuracy && { validationAccuracy: scored.matches / scored.weight }),
    };
    history.push(epoch);
    if (keepBest && epoch.validationLoss! < (best?.epoch.validationLoss ?? Infinity)) {
      best = { epoch, values: store.values.slice() };
    }
    if ((await onEpoch?.({ ...epoch })) === false) break;
  }
  if (history.length === 0) signal!.throwIfAborted();
  if (best && best.epoch !== history.at(-1)) store.replace(best.values);
  return { ...(best?.epoch ?? history.at(-1)!), history };
}
