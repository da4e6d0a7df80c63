import { Box, Dict, Discrete } from "steady-rl/vec-env";
import { SuiteEnv } from "./suite-env.js";

const [WIDTH, HEIGHT, WALL, TILE_PIXELS] = [11, 7, 5, 32];
const MOVES = [
  [1, 0],
  [-1, 0],
  [0, 1],
  [0, -1],
];

/** Fetch a key, pass the locked door and reach the far corner. Only that earns a reward. */
export default class KeyDoor extends SuiteEnv {
  observationSpace = new Dict({
    player: new Box({ low: 0, high: WIDTH * TILE_PIXELS, shape: [2] }),
    key: new Box({ low: 0, high: WIDTH * TILE_PIXELS, shape: [2] }),
    door: new Box({ low: 0, high: HEIGHT * TILE_PIXELS, shape: [1] }),
    hasKey: new Discrete(2),
  });
  actionSpace = new Discrete(MOVES.length);
  maxSteps = 100;

  start() {
    const place = () => [this.random.integer(WALL), this.random.integer(HEIGHT)];
    [this.x, this.y] = place();
    [this.keyX, this.keyY] = place();
    this.doorY = this.random.integer(HEIGHT);
    this.hasKey = this.x === this.keyX && this.y === this.keyY;
  }

  observe() {
    return {
      player: [this.x * TILE_PIXELS, this.y * TILE_PIXELS],
      key: [this.keyX * TILE_PIXELS, this.keyY * TILE_PIXELS],
      door: [this.doorY * TILE_PIXELS],
      hasKey: Number(this.hasKey),
    };
  }

  advance(action) {
    const x = this.x + MOVES[action][0];
    const y = this.y + MOVES[action][1];
    const inside = x >= 0 && x < WIDTH && y >= 0 && y < HEIGHT;
    if (inside && (x !== WALL || (this.hasKey && y === this.doorY))) [this.x, this.y] = [x, y];
    this.hasKey ||= this.x === this.keyX && this.y === this.keyY;
    this.over = this.x === WIDTH - 1 && this.y === HEIGHT - 1;
    return Number(this.over);
  }

  /** The shortest way, which always arrives. */
  control() {
    let [x, y] = [WIDTH - 1, HEIGHT - 1];
    if (!this.hasKey) [x, y] = [this.keyX, this.keyY];
    else if (this.x <= WALL) y = this.doorY;
    if (y !== this.y) return y > this.y ? 2 : 3;
    return x > this.x ? 0 : 1;
  }
}
