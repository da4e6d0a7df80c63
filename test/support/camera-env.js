// Plain JavaScript, so that workers and the command can load it too.
import { Box, Dict, Discrete } from "steady-rl/vec-env";

/** A camera and a speed near 1,000, which follow from the time. Episodes last 5 steps. */
export default class CameraEnv {
  observationSpace = new Dict({
    camera: new Box({ low: 0, high: 255, shape: [36, 36, 1], dtype: "uint8" }),
    speed: new Box({ low: 0, high: 2000, shape: [1] }),
  });
  actionSpace = new Discrete(2);
  time = 0;

  reset() {
    return { observation: this.show() };
  }

  step(action) {
    const truncated = ++this.time % 5 === 0;
    return { observation: this.show(), reward: action, terminated: false, truncated };
  }

  show(time = this.time) {
    const camera = Uint8Array.from({ length: 36 * 36 }, (_, i) => (i * (time + 1)) % 251);
    return { camera, speed: [1000 + (time % 7)] };
  }

  getState() {
    return this.time;
  }

  setState(time) {
    this.time = time;
  }
}
