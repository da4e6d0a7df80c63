// Plain JavaScript, so that benchmarks and workers can load it too.
import { Box, Discrete, Random } from "steady-rl/vec-env";

/**
 * Shows one of `cues` cues, then `blanks` steps that all look alike, then a prompt. The action at the
 * prompt earns 1 if it names the cue, so the mean return is the share of episodes recalled, and
 * without memory that is 1 / cues. With `pixels` the observations are images that many pixels wide.
 */
export class CueRecall {
  random = new Random(0);
  cue = 0;
  time = 0;

  constructor({ cues = 2, blanks = 10, pixels = 0 } = {}) {
    Object.assign(this, { cues, blanks, pixels });
    this.actionSpace = new Discrete(cues);
    this.observationSpace = pixels
      ? new Box({ low: 0, high: 255, shape: [pixels, pixels, 1], dtype: "uint8" })
      : new Box({ low: 0, high: 1, shape: [cues + 1] });
  }

  reset({ seed } = {}) {
    if (seed !== undefined) this.random = new Random(seed);
    this.cue = this.random.integer(this.cues);
    this.time = 0;
    return { observation: this.#show(this.cue) };
  }

  step(action) {
    const terminated = this.time++ > this.blanks;
    const observation = this.#show(this.time === this.blanks + 1 ? this.cues : undefined);
    const reward = terminated && action === this.cue ? 1 : 0;
    return { observation, reward, terminated, truncated: false };
  }

  getState() {
    return { random: this.random.getState(), cue: this.cue, time: this.time };
  }

  setState({ random, cue, time }) {
    this.random.setState(random);
    Object.assign(this, { cue, time });
  }

  /** Lights one element, or one stripe of the image. The last is the prompt. */
  #show(light) {
    const { size } = this.observationSpace;
    const observation = this.pixels ? new Uint8Array(size) : new Float32Array(size);
    if (light === undefined) return observation;
    const width = Math.floor(size / (this.cues + 1));
    return observation.fill(this.pixels ? 255 : 1, light * width, (light + 1) * width);
  }
}

/** Has one action more, which is the only one allowed before the prompt and is forbidden at it. */
export class MaskedCueRecall extends CueRecall {
  constructor(options) {
    super(options);
    this.actionSpace = new Discrete(this.cues + 1);
  }

  actionMask() {
    const isPrompt = this.time > this.blanks;
    return Array.from({ length: this.cues + 1 }, (_, action) => action < this.cues === isPrompt);
  }

  step(action) {
    if (!this.actionMask()[action]) throw new Error(`the forbidden action ${action} was taken`);
    return super.step(action);
  }
}

const small = { nEnvs: 16, gamma: 0.9, policyKwargs: { lstmHiddenSize: 16, netArch: [] } };

const inWorkers = {
  ...small,
  timesteps: 200_000,
  nWorkers: 2,
  envsPerWorker: 8,
  nSteps: 24,
  learningRate: 1e-2,
  entCoef: 0.01,
  policyKwargs: { ...small.policyKwargs, optimizer: "adam" },
};

/** Budgets and options with which each algorithm learns the task. A rollout holds whole episodes. */
export const RECALL_SETTINGS = {
  ppo: { ...small, timesteps: 50_000, nSteps: 24, batchSize: 96, nEpochs: 4, learningRate: 1e-2 },
  a3c: inWorkers,
  impala: inWorkers,
  acktr: { ...small, timesteps: 200_000, nSteps: 12 },
  acer: {
    ...small,
    timesteps: 200_000,
    nSteps: 12,
    learningRate: 1e-2,
    bufferSize: 600,
    replayStart: 120,
  },
  a2c: {
    ...small,
    timesteps: 100_000,
    nSteps: 12,
    learningRate: 1e-2,
    useRmsProp: false,
    entCoef: 0.01,
  },
};
