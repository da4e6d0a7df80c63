import { OptionError, isList, type Box, type Random } from "../../../core/index.js";
import { checkKnownOptions } from "../../../core/options/index.js";

/** One number for every element of an action, or one for each. */
type PerElement = number | readonly number[];

/** Noise for exploring, in units of half an action's range. It is plain data, so files can hold it. */
export interface ActionNoise {
  readonly type: "normal" | "ornsteinUhlenbeck";
  readonly sigma: PerElement;
  readonly mean?: PerElement;
  readonly theta?: number;
  readonly dt?: number;
}

type Settings<Name extends keyof ActionNoise> = Pick<ActionNoise, Name>;

/** Independent Gaussian noise at each step: `new NormalActionNoise({ sigma: 0.1 })`. */
export class NormalActionNoise implements ActionNoise {
  readonly type = "normal";
  readonly sigma: PerElement;
  readonly mean: PerElement;

  constructor(settings: Settings<"sigma" | "mean">) {
    checkKnownOptions("NormalActionNoise", settings, ["sigma", "mean"]);
    this.sigma = plain(settings.sigma);
    this.mean = plain(settings.mean ?? 0);
  }
}

/**
 * Noise that drifts: x ← x + θ (mean − x) dt + σ √dt ε. Each env has its own, which starts from 0
 * in each episode.
 */
export class OrnsteinUhlenbeckActionNoise implements ActionNoise {
  readonly type = "ornsteinUhlenbeck";
  readonly sigma: PerElement;
  readonly mean: PerElement;
  readonly theta: number;
  readonly dt: number;

  constructor(settings: Settings<"sigma" | "mean" | "theta" | "dt">) {
    checkKnownOptions("OrnsteinUhlenbeckActionNoise", settings, ["sigma", "mean", "theta", "dt"]);
    this.sigma = plain(settings.sigma);
    this.mean = plain(settings.mean ?? 0);
    this.theta = settings.theta ?? THETA;
    this.dt = settings.dt ?? DT;
  }
}

const [THETA, DT] = [0.15, 0.01];

function plain(value: PerElement): PerElement {
  return isList(value) ? Array.from(value) : value;
}

export function checkActionNoise(noise: ActionNoise, { size }: Box): void {
  for (const name of ["sigma", "mean"] as const) {
    const value = noise[name];
    if (!isList(value) || value.length === size) continue;
    throw new OptionError(
      `actionNoise has ${value.length} values for ${name}, but an action has ${size} elements. ` +
        `Give one for each, or one number for all.`,
    );
  }
}

/** Moves the `state` of each element on by a step, and adds it to `actions`, which are in `box`. */
export function addActionNoise(
  noise: ActionNoise,
  state: Float32Array,
  actions: Float32Array,
  { size, low, high }: Box,
  random: Random,
): void {
  const { sigma, mean = 0, theta = THETA, dt = DT } = noise;
  // Independent noise is the process that forgets everything in one step.
  const pull = noise.type === "normal" ? 1 : theta * dt;
  const scale = noise.type === "normal" ? 1 : Math.sqrt(dt);
  for (let at = 0; at < actions.length; at++) {
    const i = at % size;
    const drift = pull * ((typeof mean === "number" ? mean : mean[i]) - state[at]);
    state[at] += drift + (typeof sigma === "number" ? sigma : sigma[i]) * scale * random.normal();
    actions[at] += (state[at] * (high[i] - low[i])) / 2;
  }
}
