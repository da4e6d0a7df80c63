import { Box, clamp } from "../../core/index.js";
import type { Frame } from "../env.js";
import { wrapAngle } from "./angles.js";
import { Canvas, GREY, INK, ORANGE, towards } from "../rendering/canvas.js";
import { ClassicEnv, type ContinuousAction } from "./classic-env.js";

const PARAMETERS = { g: 10, m: 1, l: 1, dt: 0.05 };
const MAX_SPEED = 8;
const MAX_TORQUE = 2;

/**
 * Swing a pendulum up and hold it there with a weak torque. The state is its angle from upright
 * and its angular velocity; the observation has the angle's cosine and sine.
 */
export class Pendulum extends ClassicEnv<ContinuousAction> {
  readonly observationSpace = new Box({ low: [-1, -1, -MAX_SPEED], high: [1, 1, MAX_SPEED] });
  readonly actionSpace = new Box({ low: -MAX_TORQUE, high: MAX_TORQUE, shape: [1] });
  /** Gravity. */
  declare g: number;
  /** Mass. */
  declare m: number;
  /** Length. */
  declare l: number;
  /** Seconds per step. */
  declare dt: number;
  /** The largest angle and angular velocity at the start. */
  protected readonly startRanges = { xInit: Math.PI, yInit: 1 };

  constructor(options: Partial<typeof PARAMETERS> = {}) {
    super(2, PARAMETERS, options);
  }

  render(): Frame {
    const canvas = new Canvas(500, 500, 2.8);
    canvas.line([0, 1.15], [0, 1.25], 0.02, GREY);
    canvas.line([0, 0], towards([0, 0], this.state[0], 1), 0.16, ORANGE);
    canvas.disc([0, 0], 0.08, INK);
    return canvas.frame;
  }

  protected override start({ xInit, yInit }: Record<string, number>): void {
    this.state[0] = this.random.uniform(-xInit, xInit);
    this.state[1] = this.random.uniform(-yInit, yInit);
  }

  protected advance(action: ContinuousAction): number {
    const { state, g, m, l, dt } = this;
    const torque = clamp(this.amount(action), -MAX_TORQUE, MAX_TORQUE);
    const angle = state[0];
    const spin = state[1];
    const error = wrapAngle(angle);

    const spinRate = ((3 * g) / (2 * l)) * Math.sin(angle) + (3 / (m * l * l)) * torque;
    state[1] = clamp(spin + spinRate * dt, -MAX_SPEED, MAX_SPEED);
    state[0] = angle + state[1] * dt;
    return -(error * error + 0.1 * spin * spin + 0.001 * torque * torque);
  }

  protected isTerminal(): boolean {
    return false;
  }

  protected observe(): Float32Array {
    const observation = new Float32Array(3);
    observation[0] = Math.cos(this.state[0]);
    observation[1] = Math.sin(this.state[0]);
    observation[2] = this.state[1];
    return observation;
  }
}
