import { clamp } from "../../core/arrays.js";
import { OptionError, TrainingError } from "../../core/errors.js";
import { Pacer } from "../../host/pacer.js";
import { longestSequence } from "../buffers/sequences.js";
import { scheduleValue } from "../../core/schedules.js";
import { checkHasCode } from "../model/custom/custom-part.js";
import type { ModelOptions } from "../model/model-options.js";
import type { ModelCore } from "../model/model-core.js";
import type { ModelParts } from "../model/model-parts.js";
import { ModelEngines } from "../model/model-engines.js";
import { estimateWorkload } from "../model/workload.js";
import { Cloner } from "./cloning/cloner.js";
import type { Totals } from "./cloning/cloner.js";
import { Course, indices, splitEpisodes } from "./cloning/course.js";
import { Lessons } from "./cloning/lessons.js";
import { measure } from "./cloning/measure.js";
import { Windows } from "./cloning/windows.js";
import { joinProvenance } from "./dataset/provenance.js";
import { checkIsDataset } from "./expert-dataset.js";
import type { ExpertDataset } from "./expert-dataset.js";
import { checkPretrainOptions } from "./pretrain-options.js";
import type { PretrainEpoch, PretrainOptions, PretrainResult } from "./pretrain-options.js";

type Parts = ModelParts<ModelOptions>;

interface Courses {
  readonly training: Course;
  readonly validation: Course | undefined;
}

/** Behavioural cloning, for any model. See `BaseModel.pretrain`. */
export async function pretrain(
  model: Pick<ModelCore<ModelOptions>, "parts" | "training" | "provenance">,
  dataset: ExpertDataset,
  options: PretrainOptions,
): Promise<PretrainResult> {
  const { parts, training } = model;
  checkIsDataset("pretrain", dataset);
  checkPretrainOptions(options);
  checkSuitsPolicy(parts, options);
  checkHasCode(parts.custom);
  const courses = planCourses(parts, dataset, options);
  const { lanes, length } = minibatchShape(courses.training, parts.policy.stateSize > 0, options);
  const rows = lanes * length;
  const masked = [dataset, options.validationData].some((data) => data?.steps.actionMasks);

  const workload = estimateWorkload(parts.store.specs, { batchSize: rows }, rows);
  const { engine, cloner } = await new ModelEngines().start(parts.options, workload, (engine) => ({
    engine,
    cloner: new Cloner(engine, {
      ...{ policy: parts.policy, store: parts.store, rows, lanes, masked },
      frozenParameters: parts.options.frozenParameters,
      validates: !!courses.validation,
      usualWeight: (rows * courses.training.weight) / courses.training.size,
      entCoef: options.entCoef ?? 0,
      maxGradNorm: options.maxGradNorm ?? 1,
    }),
  }));
  const { normalizer } = parts.preprocessing;
  const learned = dataset.steps.provenance;
  const provenance =
    model.provenance.length > 0 ? joinProvenance([model.provenance, learned]) : learned;
  const { edits } = parts.store;
  let unmeasure: (() => void) | undefined;
  try {
    if (normalizer?.options.training) unmeasure = measure(courses.training, normalizer);
    return await runEpochs(parts, cloner, courses, new Windows(lanes, length), {
      ...options,
      onEpoch(epoch) {
        training.usesMasks ||= !!dataset.steps.actionMasks;
        model.provenance = provenance;
        return options.onEpoch?.(epoch);
      },
    });
  } finally {
    // Weights that have learned nothing still need the statistics that they had.
    if (parts.store.edits === edits) unmeasure?.();
    engine.dispose();
  }
}

function checkSuitsPolicy({ policy }: Parts, { sequenceLength, entCoef }: PretrainOptions): void {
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

function planCourses(parts: Parts, dataset: ExpertDataset, options: PretrainOptions): Courses {
  const { policy, preprocessing, random } = parts;
  const { validationData, validationSplit } = options;
  const read = ({ steps }: ExpertDataset): Lessons =>
    new Lessons(steps, preprocessing, policy.actionSpace);
  const isRecurrent = policy.stateSize > 0;
  const lessons = read(dataset);
  const split = splitEpisodes(
    dataset.numEpisodes,
    validationData ? 0 : validationSplit,
    random.seed,
  );
  const [scored, episodes] = validationData
    ? [read(validationData), indices(validationData.numEpisodes)]
    : [lessons, split.validation];
  return {
    training: new Course("training", lessons, split.training, isRecurrent),
    validation:
      episodes.length > 0 ? new Course("validation", scored, episodes, isRecurrent) : undefined,
  };
}

function minibatchShape(
  { runs }: Course,
  isRecurrent: boolean,
  { batchSize, sequenceLength }: PretrainOptions,
): { lanes: number; length: number } {
  const nSteps = runs.lengths.reduce((most, length) => Math.max(most, length));
  const length = isRecurrent ? longestSequence({ nSteps, sequenceLength }) : 1;
  const lanes = Math.round((batchSize ?? Math.max(64, 8 * length)) / length);
  return { lanes: clamp(lanes, 1, runs.firsts.length), length };
}

async function runEpochs(
  { store, random, policy }: Parts,
  cloner: Cloner,
  { training, validation }: Courses,
  windows: Windows,
  { nEpochs = 10, learningRate = 1e-3, keepBest = true, onEpoch, signal }: PretrainOptions,
): Promise<PretrainResult> {
  const pacer = new Pacer();
  let rowsLeft = nEpochs * training.size;
  const pass = async (course: Course): Promise<Totals> => {
    windows.begin(course.runs, course.order);
    for (let real; !signal?.aborted && (real = windows.deal()) > 0;) {
      let rate: number | undefined;
      if (course === training) {
        rate = scheduleValue(learningRate, rowsLeft / (nEpochs * training.size), "learningRate");
        rowsLeft -= real;
      }
      const wait = cloner.step(course.lessons, windows, rate) ?? pacer.tick();
      if (wait) await wait;
    }
    return cloner.endPass();
  };

  const hasAccuracy = policy.actionSpace.leaves.every(({ space }) => space.type !== "Box");
  const history: PretrainEpoch[] = [];
  let best: { epoch: PretrainEpoch; values: Float32Array } | undefined;
  while (history.length < nEpochs) {
    random.get("pretrain").shuffle(training.order);
    const trained = await pass(training);
    const scored = validation && (await pass(validation));
    if (signal?.aborted) break;
    if (!Number.isFinite(trained.loss) || !(await cloner.commit())) throw diverged();

    const epoch = summarize(history.length + 1, trained, scored, hasAccuracy);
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

function summarize(
  epoch: number,
  trained: Totals,
  scored: Totals | undefined,
  hasAccuracy: boolean,
): PretrainEpoch {
  return {
    epoch,
    loss: trained.loss / trained.weight,
    ...(hasAccuracy && { accuracy: trained.matches / trained.weight }),
    ...(scored && { validationLoss: scored.loss / scored.weight }),
    ...(scored && hasAccuracy && { validationAccuracy: scored.matches / scored.weight }),
  };
}

function diverged(): TrainingError {
  return new TrainingError(
    "pretrain stopped because the loss turned NaN or infinite. Lower learningRate, or wrap the env " +
      "in VecNormalize if observations are huge. The model keeps the weights of its last whole epoch.",
  );
}
