import { Box, Dict, Discrete, MultiBinary } from "steady-rl/vec-env";
import { SuiteEnv } from "./suite-env.js";

const [SIZE, SIGHT, TILE_PIXELS] = [10, 2, 20];
const DX = [1, 0, -1, 0];
const DY = [0, 1, 0, -1];
const VIEW = (2 * SIGHT + 1) ** 2;

/** Snake on a 10×10 board for 200 moves: turn left, go on or turn right. An apple is 10 points. */
export default class Snake extends SuiteEnv {
  /** As the head sees them: the blocked tiles around it, and the pixels to the apple. */
  observationSpace = new Dict({
    blocked: new MultiBinary(VIEW),
    apple: new Box({ low: -SIZE * TILE_PIXELS, high: SIZE * TILE_PIXELS, shape: [2] }),
  });
  actionSpace = new Discrete(3);
  maxSteps = 200;
  taken = new Uint8Array(SIZE * SIZE);
  view = new Uint8Array(VIEW);

  start() {
    [this.x, this.y, this.heading] = [4, 5, 0];
    this.body = [2, 3, 4].map((x) => this.y * SIZE + x);
    this.taken.fill(0);
    for (const tile of this.body) this.taken[tile] = 1;
    this.dropApple();
  }

  dropApple() {
    do [this.appleX, this.appleY] = [this.random.integer(SIZE), this.random.integer(SIZE)];
    while (this.isBlocked(this.appleX, this.appleY));
  }

  isBlocked(x, y) {
    return x < 0 || x >= SIZE || y < 0 || y >= SIZE || this.taken[y * SIZE + x] === 1;
  }

  observe() {
    const dx = DX[this.heading];
    const dy = DY[this.heading];
    for (let ahead = -SIGHT, i = 0; ahead <= SIGHT; ahead++) {
      for (let aside = -SIGHT; aside <= SIGHT; aside++) {
        this.view[i++] = this.isBlocked(
          this.x + ahead * dx - aside * dy,
          this.y + ahead * dy + aside * dx,
        );
      }
    }
    const x = TILE_PIXELS * (this.appleX - this.x);
    const y = TILE_PIXELS * (this.appleY - this.y);
    return { blocked: this.view, apple: [x * dx + y * dy, y * dx - x * dy] };
  }

  advance(action) {
    this.heading = (this.heading + action + 3) % 4;
    const x = this.x + DX[this.heading];
    const y = this.y + DY[this.heading];
    this.over = this.isBlocked(x, y);
    if (this.over) return 0;
    [this.x, this.y] = [x, y];
    this.body.push(y * SIZE + x);
    this.taken[y * SIZE + x] = 1;
    if (x !== this.appleX || y !== this.appleY) {
      this.taken[this.body.shift()] = 0;
      return 0;
    }
    this.dropApple();
    return 10;
  }

  /** Heads for the apple, but not into a pocket too small for it. It sees the whole board. */
  control() {
    const costs = [0, 1, 2].map((action) => {
      const heading = (this.heading + action + 3) % 4;
      const [x, y] = [this.x + DX[heading], this.y + DY[heading]];
      const lackOfRoom = Math.max(0, this.body.length - this.roomAt(x, y, new Set()));
      return 100 * lackOfRoom + Math.abs(this.appleX - x) + Math.abs(this.appleY - y);
    });
    return costs.indexOf(Math.min(...costs));
  }

  roomAt(x, y, seen) {
    if (this.isBlocked(x, y) || seen.has(y * SIZE + x)) return 0;
    seen.add(y * SIZE + x);
    return DX.reduce((room, dx, i) => room + this.roomAt(x + dx, y + DY[i], seen), 1);
  }
}
