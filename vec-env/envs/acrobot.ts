import { Box, Discrete, clamp } from "../../core/index.js";
import type { Frame } from "../env.js";
import { wrapAngle } from "./angles.js";
import { BLUE, Canvas, GREEN, INK, ORANGE, towards } from "../rendering/canvas.js";
import { ClassicEnv } from "./classic-env.js";

const PARAMETERS = { gravity: 9.8, linkMass1: 1, linkMass2: 1, dt: 0.2 };
const MAX_SPEEDS = [4 * Math.PI, 9 * Math.PI];
const HIGH = [1, 1, 1, 1, ...MAX_SPEEDS];
/** Both links have length 1 and moment of inertia 1, with their centre of mass here. */
const CENTER = 0.5;
/** The classic Runge–Kutta scheme: how far ahead each stage looks, and its weight. */
const STAGE_OFFSETS = [0, 0.5, 0.5, 1];
const STAGE_WEIGHTS = [1 / 6, 1 / 3, 1 / 3, 1 / 6];

/**
 * Swing the tip of two hanging links above a line, with a torque of −1, 0 or 1 (actions 0 to 2) at
 * the joint between them. The state is the two angles and their velocities; the observation has
 * each angle's cosine and sine.
 */
export class Acrobot extends ClassicEnv<number> {
  readonly observationSpace = new Box({ low: HIGH.map((bound) => -bound), high: HIGH });
  readonly actionSpace = new Discrete(3);
  declare gravity: number;
  declare linkMass1: number;
  declare linkMass2: number;
  /** Seconds per step. */
  declare dt: number;
  protected readonly startRanges = { low: -0.1, high: 0.1 };
  readonly #probe = new Float64Array(4);
  readonly #rates = new Float64Array(4);
  readonly #change = new Float64Array(4);

  constructor(options: Partial<typeof PARAMETERS> = {}) {
    super(4, PARAMETERS, options);
  }

  render(): Frame {
    const [angle1, angle2] = this.state;
    const joint = towards([0, 0], Math.PI + angle1, 1);
    const canvas = new Canvas(500, 500, 4.4);
    canvas.line([-2.2, 1], [2.2, 1], 0.016, GREEN);
    canvas.line([0, 0], joint, 0.18, BLUE);
    canvas.line(joint, towards(joint, Math.PI + angle1 + angle2, 1), 0.18, ORANGE);
    canvas.disc([0, 0], 0.1, INK);
    canvas.disc(joint, 0.1, INK);
    return canvas.frame;
  }

  protected advance(action: number): number {
    const { state, dt } = this;
    const torque = this.choice(action) - 1;
    const rates = this.#rates.fill(0);
    const change = this.#change.fill(0);
    for (let stage = 0; stage < 4; stage++) {
      for (let i = 0; i < 4; i++) this.#probe[i] = state[i] + STAGE_OFFSETS[stage] * dt * rates[i];
      this.#differentiate(this.#probe, torque, rates);
      for (let i = 0; i < 4; i++) change[i] += STAGE_WEIGHTS[stage] * dt * rates[i];
    }
    for (let link = 0; link < 2; link++) {
      const limit = MAX_SPEEDS[link];
      state[link] = wrapAngle(state[link] + change[link]);
      state[link + 2] = clamp(state[link + 2] + change[link + 2], -limit, limit);
    }
    return this.isTerminal() ? 0 : -1;
  }

  protected isTerminal(): boolean {
    return -Math.cos(this.state[0]) - Math.cos(this.state[0] + this.state[1]) > 1;
  }

  protected observe(): Float32Array {
    const observation = new Float32Array(6);
    for (let link = 0; link < 2; link++) {
      observation[2 * link] = Math.cos(this.state[link]);
      observation[2 * link + 1] = Math.sin(this.state[link]);
      observation[4 + link] = this.state[2 + link];
    }
    return observation;
  }

  /** The equations of motion of Sutton and Barto's book, with their symbols d and φ. */
  #differentiate(state: Float64Array, torque: number, rates: Float64Array): void {
    const { gravity, linkMass1, linkMass2 } = this;
    const spin1 = state[2];
    const spin2 = state[3];
    const coupling = linkMass2 * CENTER * Math.cos(state[1]);
    const coriolis = linkMass2 * CENTER * Math.sin(state[1]);
    const inertia1 = linkMass1 * CENTER * CENTER + 1;
    const inertia2 = linkMass2 * CENTER * CENTER + 1;

    const d1 = inertia1 + inertia2 + linkMass2 + 2 * coupling;
    const d2 = inertia2 + coupling;
    const phi2 = linkMass2 * CENTER * gravity * Math.sin(state[0] + state[1]);
    const phi1 =
      (linkMass1 * CENTER + linkMass2) * gravity * Math.sin(state[0]) -
      coriolis * spin2 * (spin2 + 2 * spin1) +
      phi2;
    rates[0] = spin1;
    rates[1] = spin2;
    rates[3] =
      (torque + (d2 / d1) * phi1 - coriolis * spin1 * spin1 - phi2) / (inertia2 - (d2 * d2) / d1);
    rates[2] = -(d2 * rates[3] + phi1) / d1;
  }
}
