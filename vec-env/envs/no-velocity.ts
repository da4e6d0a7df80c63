import { Box } from "../../core/spaces/index.js";
import { CartPole } from "./cart-pole.js";
import { Pendulum } from "./pendulum.js";

/** CartPole that shows only the cart's position and the pole's angle, so that it takes memory. */
export class CartPoleNoVel extends CartPole {
  override readonly observationSpace = part(new CartPole().observationSpace, [0, 2]);

  protected override observe(): Float32Array {
    const observation = new Float32Array(2);
    observation[0] = this.state[0];
    observation[1] = this.state[2];
    return observation;
  }
}

/** Pendulum that shows only the cosine and sine of its angle, so that it takes memory. */
export class PendulumNoVel extends Pendulum {
  override readonly observationSpace = new Box({ low: -1, high: 1, shape: [2] });

  protected override observe(): Float32Array {
    return super.observe().slice(0, 2);
  }
}

function part({ low, high }: Box, indices: number[]): Box {
  return new Box({ low: indices.map((i) => low[i]), high: indices.map((i) => high[i]) });
}
