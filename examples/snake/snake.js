// The game, as an env. It is plain JavaScript and imports only the runtime, so that the same file
// serves for training in Node and for playing in the page.
import { Box, Discrete, Random } from "steady-rl/runtime";

export const SIDE = 12;
const CELLS = SIDE * SIDE;

/** Up, right, down and left. */
const HEADINGS = [
  [0, -1],
  [1, 0],
  [0, 1],
  [-1, 0],
];

/** For each cell, the next one in each heading, or -1 at a wall. */
const NEXT = Array.from({ length: CELLS }, (_, cell) =>
  HEADINGS.map(([dx, dy]) => {
    const [x, y] = [(cell % SIDE) + dx, Math.floor(cell / SIDE) + dy];
    return x >= 0 && x < SIDE && y >= 0 && y < SIDE ? y * SIDE + x : -1;
  }),
);

const SENSES = 6;

/** The actions turn left, go on and turn right. An apple earns 1, and being trapped costs 2. */
export default class Snake {
  observationSpace = new Box({ low: -1, high: 1, shape: [3 * SENSES + 1] });
  actionSpace = new Discrete(3);
  #random = new Random();
  #taken = new Uint8Array(CELLS);
  #distances = new Int16Array(CELLS);
  #queue = new Int16Array(CELLS);

  reset({ seed } = {}) {
    if (seed !== undefined) this.#random = new Random(seed);
    /** Cells, head first. */
    this.body = [3, 2, 1].map((x) => (SIDE / 2) * SIDE + x);
    this.heading = 1;
    this.#taken.fill(0);
    for (const cell of this.body) this.#taken[cell] = 1;
    this.#dropApple();
    return { observation: this.observe() };
  }

  step(action) {
    this.heading = this.#headingAfter(action);
    const head = NEXT[this.body[0]][this.heading];
    const eats = head === this.apple;
    if (!eats) this.#taken[this.body.pop()] = 0;
    this.body.unshift(head);
    this.#taken[head] = 1;

    const wins = this.body.length === CELLS;
    if (eats && !wins) this.#dropApple();
    const isTrapped = !wins && !this.actionMask().includes(true);
    return {
      observation: this.observe(),
      reward: Number(eats) - 2 * Number(isTrapped),
      terminated: wins || isTrapped,
      truncated: ++this.hunger > 2 * CELLS,
    };
  }

  /** Forbids the moves that would end the game at once. */
  actionMask() {
    return [0, 1, 2].map((action) => this.#isFree(this.target(action)));
  }

  /** The cell that an action leads to, or -1. */
  target(action) {
    return NEXT[this.body[0]][this.#headingAfter(action)];
  }

  moveApple(cell) {
    if (this.#taken[cell]) return;
    this.apple = cell;
    this.hunger = 0;
  }

  /** What lies beyond each move, and the snake's length. */
  observe() {
    const senses = [0, 1, 2].flatMap((action) => this.#sense(this.target(action)));
    const nearest = Math.max(senses[3], senses[3 + SENSES], senses[3 + 2 * SENSES]);
    for (let at = 3; at < senses.length; at += SENSES) {
      senses[at + 1] = Number(senses[at] > 0 && senses[at] === nearest);
    }
    return [...senses, this.body.length / CELLS];
  }

  /** Whether the cell is free, its room, the ways to the tail and the apple, and its walls. */
  #sense(start) {
    if (!this.#isFree(start)) return new Array(SENSES).fill(0);
    const [distances, queue] = [this.#distances.fill(-1), this.#queue];
    let room = 0;
    distances[(queue[room++] = start)] = 0;
    for (let i = 0; i < room; i++) {
      for (const cell of NEXT[queue[i]]) {
        if (!this.#isFree(cell) || distances[cell] >= 0) continue;
        distances[(queue[room++] = cell)] = distances[queue[i]] + 1;
      }
    }
    const share = room / (CELLS - this.body.length + 1);
    const reachesTail = Number(distances[this.body.at(-1)] >= 0);
    const nearness = distances[this.apple] < 0 ? 0 : 1 / (1 + distances[this.apple] / 4);
    const walls = NEXT[start].filter((cell) => !this.#isFree(cell)).length / 4;
    return [1, share, reachesTail, nearness, 0, walls];
  }

  #headingAfter(action) {
    return (this.heading + action + 3) % 4;
  }

  /** The tail's cell is free, since the tail moves on. */
  #isFree(cell) {
    return cell >= 0 && (!this.#taken[cell] || cell === this.body.at(-1));
  }

  #dropApple() {
    this.apple = -1;
    while (this.apple < 0) this.moveApple(this.#random.integer(CELLS));
  }
}
