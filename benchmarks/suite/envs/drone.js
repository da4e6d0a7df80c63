import { Box } from "steady-rl/vec-env";
import { SuiteEnv, clamp } from "./suite-env.js";

const [MASS, ARM, INERTIA, GRAVITY, DT] = [1.2, 0.15, 0.03, 9.81, 0.04];
const MAX_NEWTONS = 12;
const DEGREES = 180 / Math.PI;

/** A drone with two rotors flies to a point and hovers there, in gusts. It must not flip or stray. */
export default class Drone extends SuiteEnv {
  /** The offset from the point in cm, the speed in cm/s, the tilt in degrees, and its rate. */
  observationSpace = new Box({ low: -Infinity, high: Infinity, shape: [6] });
  /** Each rotor's thrust, in newtons. */
  actionSpace = new Box({ low: 0, high: MAX_NEWTONS, shape: [2] });
  maxSteps = 250;

  start() {
    this.x = this.random.uniform(-3, 3);
    this.y = this.random.uniform(-3, 3);
    this.tilt = this.random.uniform(-0.3, 0.3);
    this.vx = this.vy = this.spin = 0;
  }

  observe() {
    const { x, y, vx, vy, tilt, spin } = this;
    return [100 * x, 100 * y, 100 * vx, 100 * vy, DEGREES * tilt, DEGREES * spin];
  }

  advance(thrusts) {
    const left = clamp(thrusts[0], 0, MAX_NEWTONS);
    const right = clamp(thrusts[1], 0, MAX_NEWTONS);
    const lift = (left + right) / MASS;
    this.spin += (DT * ARM * (left - right)) / INERTIA;
    this.tilt += DT * this.spin;
    this.vx += DT * (lift * Math.sin(this.tilt) + this.random.normal(0, 1));
    this.vy += DT * (lift * Math.cos(this.tilt) - GRAVITY);
    this.x += DT * this.vx;
    this.y += DT * this.vy;
    const metres = Math.hypot(this.x, this.y);
    this.over = metres > 8 || Math.abs(this.tilt) > Math.PI / 2;
    return this.over ? 0 : 1 / (1 + metres);
  }

  /** A cascade of PD loops: the position sets the tilt, and the tilt sets the rotors apart. */
  control(kp = 13, kd = 6, tiltKp = 150, tiltKd = 18) {
    const ax = -kp * this.x - kd * this.vx;
    const ay = Math.max(2, GRAVITY - kp * this.y - kd * this.vy);
    const wanted = clamp(Math.atan2(ax, ay), -1, 1);
    const apart = ((tiltKp * (wanted - this.tilt) - tiltKd * this.spin) * INERTIA) / ARM / 2;
    const each = (MASS * (ax * Math.sin(this.tilt) + ay * Math.cos(this.tilt))) / 2;
    const shared = clamp(each, 1, MAX_NEWTONS - 1);
    return [shared + apart, shared - apart].map((thrust) => clamp(thrust, 0, MAX_NEWTONS));
  }
}
