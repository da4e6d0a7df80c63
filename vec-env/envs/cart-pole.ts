import { Box, Discrete } from "../../core/spaces/index.js";
import type { Frame } from "../env.js";
import { BLUE, Canvas, GREY, INK, ORANGE, towards } from "../rendering/canvas.js";
import { ClassicEnv } from "./classic-env.js";

const PARAMETERS = {
  gravity: 9.8,
  massCart: 1,
  massPole: 0.1,
  length: 0.5,
  forceMag: 10,
  tau: 0.02,
};
const MAX_POSITION = 2.4;
const MAX_ANGLE = (12 * 2 * Math.PI) / 360;
const HIGH = [2 * MAX_POSITION, Infinity, 2 * MAX_ANGLE, Infinity];

/**
 * Balance a pole by pushing its cart left (0) or right (1). The state and the observation are
 * the cart's position and velocity, and the pole's angle and angular velocity.
 */
export class CartPole extends ClassicEnv<number> {
  readonly observationSpace = new Box({ low: HIGH.map((bound) => -bound), high: HIGH });
  readonly actionSpace = new Discrete(2);
  declare gravity: number;
  declare massCart: number;
  declare massPole: number;
  /** Half the pole's length. */
  declare length: number;
  declare forceMag: number;
  /** Seconds per step. */
  declare tau: number;
  protected readonly startRanges = { low: -0.05, high: 0.05 };

  constructor(options: Partial<typeof PARAMETERS> = {}) {
    super(4, PARAMETERS, options);
  }

  render(): Frame {
    const [x, , angle] = this.state;
    const canvas = new Canvas(600, 400, 2 * MAX_POSITION, [0, 0.6]);
    canvas.line([-MAX_POSITION, -0.2], [MAX_POSITION, -0.2], 0.016, GREY);
    canvas.line([x - 0.18, -0.03], [x + 0.18, -0.03], 0.18, BLUE);
    for (const side of [-0.16, 0.16]) canvas.disc([x + side, -0.14], 0.11, INK);
    canvas.line([x, 0], towards([x, 0], -angle, 2 * this.length), 0.07, ORANGE);
    canvas.disc([x, 0], 0.05, INK);
    return canvas.frame;
  }

  protected advance(action: number): number {
    const { state, massPole, length, tau } = this;
    const force = this.choice(action) === 1 ? this.forceMag : -this.forceMag;
    const mass = massPole + this.massCart;
    const spin = state[3];
    const cos = Math.cos(state[2]);
    const sin = Math.sin(state[2]);

    const push = (force + massPole * length * spin * spin * sin) / mass;
    const spinRate =
      (this.gravity * sin - cos * push) / (length * (4 / 3 - (massPole * cos * cos) / mass));
    state[0] += tau * state[1];
    state[1] += tau * (push - (massPole * length * spinRate * cos) / mass);
    state[2] += tau * spin;
    state[3] += tau * spinRate;
    return this.phase === "terminated" && this.isTerminal() ? 0 : 1;
  }

  protected isTerminal(): boolean {
    return Math.abs(this.state[0]) > MAX_POSITION || Math.abs(this.state[2]) > MAX_ANGLE;
  }

  protected observe(): Float32Array {
    const observation = new Float32Array(4);
    for (let i = 0; i < 4; i++) observation[i] = this.state[i];
    return observation;
  }
}
