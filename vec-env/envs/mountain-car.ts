import { Box, Discrete, clamp } from "../../core/index.js";
import type { Frame } from "../env.js";
import { BLUE, Canvas, GREEN, GREY, INK, towards, type Point } from "../rendering/canvas.js";
import { ClassicEnv, type ContinuousAction } from "./classic-env.js";

const PARAMETERS = { gravity: 0.0025, force: 0.001, goalPosition: 0.5, goalVelocity: 0 };
const CONTINUOUS_PARAMETERS = { ...PARAMETERS, force: 0.0015, goalPosition: 0.45 };
const LEFT = -1.2;
const RIGHT = 0.6;
const MAX_SPEED = 0.07;
const ROAD_SEGMENTS = 90;

/** A car too weak to drive straight up a hill. It observes its position and velocity. */
abstract class Car<Action> extends ClassicEnv<Action> {
  readonly observationSpace = new Box({ low: [LEFT, -MAX_SPEED], high: [RIGHT, MAX_SPEED] });
  declare gravity: number;
  /** The acceleration at full throttle. */
  declare force: number;
  declare goalPosition: number;
  declare goalVelocity: number;
  protected readonly startRanges = { low: -0.6, high: -0.4 };

  render(): Frame {
    const canvas = new Canvas(600, 400, 1.95, [(LEFT + RIGHT) / 2, 0.65]);
    const step = (RIGHT - LEFT) / ROAD_SEGMENTS;
    for (let i = 0; i < ROAD_SEGMENTS; i++) {
      canvas.line(road(LEFT + i * step), road(LEFT + (i + 1) * step), 0.008, GREY);
    }
    const [flagX, flagY] = road(this.goalPosition);
    canvas.line([flagX + 0.02, flagY + 0.13], [flagX + 0.06, flagY + 0.13], 0.04, GREEN);
    canvas.line([flagX, flagY], [flagX, flagY + 0.15], 0.008, INK);

    const tilt = Math.atan(1.35 * Math.cos(3 * this.state[0]));
    const onCar = (forward: number, up: number): Point =>
      towards(towards(road(this.state[0]), tilt, up), tilt - Math.PI / 2, forward);
    canvas.line(onCar(-0.045, 0.055), onCar(0.045, 0.055), 0.055, BLUE);
    for (const side of [-0.04, 0.04]) canvas.disc(onCar(side, 0.022), 0.036, INK);
    return canvas.frame;
  }

  protected override start({ low, high }: Record<string, number>): void {
    this.state[0] = this.random.uniform(low, high);
    this.state[1] = 0;
  }

  /** Moves the car under a throttle from −1 to 1. */
  protected drive(throttle: number): void {
    const { state } = this;
    const acceleration = throttle * this.force - this.gravity * Math.cos(3 * state[0]);
    state[1] = clamp(state[1] + acceleration, -MAX_SPEED, MAX_SPEED);
    state[0] = clamp(state[0] + state[1], LEFT, RIGHT);
    if (state[0] === LEFT && state[1] < 0) state[1] = 0;
  }

  protected isTerminal(): boolean {
    return this.state[0] >= this.goalPosition && this.state[1] >= this.goalVelocity;
  }

  protected observe(): Float32Array {
    const observation = new Float32Array(2);
    observation[0] = this.state[0];
    observation[1] = this.state[1];
    return observation;
  }
}

/** Reach the flag quickly by accelerating left (0), not at all (1) or right (2). */
export class MountainCar extends Car<number> {
  readonly actionSpace = new Discrete(3);

  constructor(options: Partial<typeof PARAMETERS> = {}) {
    super(2, PARAMETERS, options);
  }

  protected advance(action: number): number {
    this.drive(this.choice(action) - 1);
    return -1;
  }
}

/** Reach the flag with as little throttle as possible. */
export class MountainCarContinuous extends Car<ContinuousAction> {
  readonly actionSpace = new Box({ low: -1, high: 1, shape: [1] });

  constructor(options: Partial<typeof PARAMETERS> = {}) {
    super(2, CONTINUOUS_PARAMETERS, options);
  }

  protected advance(action: ContinuousAction): number {
    const throttle = this.amount(action);
    this.drive(clamp(throttle, -1, 1));
    // Gymnasium keeps this env's state in float32, and charges for the throttle before clipping.
    for (let i = 0; i < 2; i++) this.state[i] = Math.fround(this.state[i]);
    return (this.isTerminal() ? 100 : 0) - 0.1 * throttle * throttle;
  }
}

function road(x: number): Point {
  return [x, 0.45 * Math.sin(3 * x) + 0.55];
}
