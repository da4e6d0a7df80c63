import { search, type Choice, type Range, type SearchSpace } from "../../tuning/search-space.js";
import { algorithmNamed, type Settings } from "../training/settings.js";

const FEWEST_ROLLOUTS = 10;

const log = (low: number, high: number): Range => search.float(low, high, { log: true });

const GAMMA = search.choice([0.9, 0.95, 0.98, 0.99, 0.995, 0.999]);

const ON_POLICY: SearchSpace = {
  learningRate: log(5e-5, 5e-3),
  gamma: GAMMA,
  entCoef: log(1e-6, 0.05),
  nSteps: search.choice([5, 10, 20, 40, 80]),
  "policyKwargs.activation": search.choice(["tanh", "relu"]),
};

const GAE_LAMBDA = search.float(0.8, 1);

const OFF_POLICY: SearchSpace = {
  learningRate: log(5e-5, 5e-3),
  gamma: GAMMA,
  batchSize: search.choice([64, 128, 256]),
  nSteps: search.choice([1, 3]),
  "policyKwargs.netArch": search.choice([
    [64, 64],
    [256, 256],
  ]),
};

const ACTOR_CRITIC: SearchSpace = { ...OFF_POLICY, tau: log(0.002, 0.05) };

const DETERMINISTIC_ACTOR: SearchSpace = {
  ...ACTOR_CRITIC,
  actionNoise: search.choice(
    ["normal", "ornsteinUhlenbeck"].flatMap((type) =>
      [0.1, 0.3, 0.5].map((sigma) => ({ type, sigma })),
    ),
  ),
};

/** The settings that matter most, over ranges in which a few dozen trials can find their way. */
const SPACES: Readonly<Record<string, SearchSpace>> = {
  PPO2: {
    ...ON_POLICY,
    nSteps: search.choice([32, 128, 512, 2048]),
    batchSize: search.choice([32, 64, 128, 256]),
    nEpochs: search.int(3, 20),
    gaeLambda: GAE_LAMBDA,
    clipRange: search.float(0.1, 0.4),
  },
  A2C: { ...ON_POLICY, gaeLambda: GAE_LAMBDA, vfCoef: search.float(0.1, 1) },
  ACKTR: { ...ON_POLICY, learningRate: log(0.01, 1), gaeLambda: GAE_LAMBDA },
  ACER: { ...ON_POLICY, replayRatio: search.int(1, 8), qCoef: search.float(0.1, 1) },
  DQN: {
    ...OFF_POLICY,
    targetUpdateInterval: search.int(10, 10_000, { log: true }),
    explorationFraction: search.float(0.05, 0.5),
    explorationFinalEps: log(0.01, 0.1),
  },
  DDPG: DETERMINISTIC_ACTOR,
  TD3: DETERMINISTIC_ACTOR,
  SAC: ACTOR_CRITIC,
};

/** What `steady-rl tune` searches when it is given no space. */
export function defaultSpaceFor({ algo, timesteps, nEnvs }: Settings): SearchSpace {
  const space = SPACES[algorithmNamed(algo).optionSchema.title] ?? ON_POLICY;
  // Training is rounded up to whole rollouts, so very long ones would get more than their share.
  const lengths = (space.nSteps as Choice<number>).values.filter(
    (nSteps, index) => index === 0 || nSteps * nEnvs * FEWEST_ROLLOUTS <= timesteps,
  );
  return { ...space, nSteps: search.choice(lengths) };
}
