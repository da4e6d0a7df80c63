import { allows, leavesOf, type OptionSchema } from "../../core/options/index.js";
import { search, type Dimension, type Range, type SearchSpace } from "../../tuning/index.js";
import type { Settings } from "../training/settings.js";

const FEWEST_ROLLOUTS = 10;
const NOISES = ["normal", "ornsteinUhlenbeck"].flatMap((type) =>
  [0.1, 0.3, 0.5].map((sigma) => ({ type, sigma })),
);

const log = (low: number, high: number): Range => search.float(low, high, { log: true });

/**
 * What `steady-rl tune` searches when it is given no space: those of an algorithm's options that
 * usually matter most, over ranges in which a few dozen trials can find their way.
 */
export function defaultSpaceFor(schema: OptionSchema, { timesteps, nEnvs }: Settings): SearchSpace {
  const options = new Map(leavesOf(schema).map(({ path, option }) => [path.join("."), option]));
  const defaultOf = (name: string): number => {
    const value = options.get(name)?.default;
    return Number((value as { from?: number } | null)?.from ?? value);
  };
  const isOffPolicy = options.has("trainFreq");
  const rollouts = defaultOf("nSteps") >= 128 ? [32, 128, 512, 2048] : [5, 10, 20, 40, 80];
  // Training is rounded up to whole rollouts, so very long ones would get more than their share.
  const lengths = (isOffPolicy ? [1, 3] : rollouts).filter(
    (nSteps, index) => index === 0 || nSteps * nEnvs * FEWEST_ROLLOUTS <= timesteps,
  );
  const rate = defaultOf("learningRate");
  const candidates: Record<string, Dimension | false> = {
    learningRate: rate > 5e-3 ? log(rate / 25, rate * 4) : log(5e-5, 5e-3),
    gamma: search.choice([0.9, 0.95, 0.98, 0.99, 0.995, 0.999]),
    entCoef: !isOffPolicy && log(1e-6, 0.05),
    nSteps: search.choice(lengths),
    "policyKwargs.activation": !isOffPolicy && search.choice(["tanh", "relu"]),
    "policyKwargs.netArch": isOffPolicy && search.choice([64, 256].map((width) => [width, width])),
    batchSize: search.choice(isOffPolicy ? [64, 128, 256] : [32, 64, 128, 256]),
    nEpochs: search.int(3, 20),
    gaeLambda: search.float(0.8, 1),
    clipRange: search.float(0.1, 0.4),
    targetKl: options.has("cgDamping") && log(0.002, 0.05),
    cgDamping: log(0.01, 0.3),
    nDelta: search.choice([2, 4, 8, 16, 32]),
    deltaStd: log(0.01, 0.3),
    vfCoef: !options.has("clipRange") && search.float(0.1, 1),
    replayRatio: search.int(1, 8),
    qCoef: search.float(0.1, 1),
    // A target network either follows slowly, or is copied now and then.
    tau: defaultOf("tau") < 1 && log(0.002, 0.05),
    targetUpdateInterval:
      defaultOf("targetUpdateInterval") > 1 && search.int(10, 10_000, { log: true }),
    "policyKwargs.nQuantiles": search.choice([10, 25, 50]),
    topQuantilesToDropPerNet: search.int(0, 5),
    explorationFraction: search.float(0.05, 0.5),
    explorationFinalEps: log(0.01, 0.1),
    // SAC's and IQL's actors sample, and so explore by themselves.
    actionNoise: !options.has("entCoef") && !options.has("expectile") && search.choice(NOISES),
  };
  const space = Object.entries(candidates).filter(([name, dimension]) => {
    const option = options.get(name);
    if (!option || !dimension) return false;
    const values = dimension.type === "choice" ? dimension.values : [dimension.low, dimension.high];
    return values.every((value) => allows(option, value));
  });
  return Object.fromEntries(space) as SearchSpace;
}
