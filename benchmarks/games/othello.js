// Othello on a board of 6×6. An action is a cell, row by row, or 36 to pass when no cell will do.
import { BoardGame, Discrete } from "steady-rl/vec-env";

const SIDE = 6;
const PASS = SIDE * SIDE;

/** For each cell, the cells in each direction in which there is room to enclose a stone. */
const RAYS = Array.from({ length: PASS }, (_, cell) =>
  [-1, 0, 1]
    .flatMap((down) => [-1, 0, 1].map((right) => rayFrom(cell, down, right)))
    .filter((ray) => ray.length > 1),
);

function rayFrom(cell, down, right) {
  const ray = [];
  let [row, column] = [Math.floor(cell / SIDE) + down, (cell % SIDE) + right];
  for (; (down || right) && row >= 0 && row < SIDE && column >= 0 && column < SIDE;) {
    ray.push(row * SIDE + column);
    [row, column] = [row + down, column + right];
  }
  return ray;
}

export default class Othello extends BoardGame {
  actionSpace = new Discrete(PASS + 1);

  constructor() {
    super(["black", "white"], SIDE, SIDE);
  }

  setUp() {
    this.cells[15] = this.cells[20] = 1;
    this.cells[14] = this.cells[21] = 2;
  }

  isLegal(action) {
    return action === PASS
      ? !this.#canMove(this.mover + 1)
      : this.#encloses(action, this.mover + 1);
  }

  play(action) {
    const { cells } = this;
    const stone = this.mover + 1;
    if (action !== PASS) {
      for (const ray of RAYS[action]) {
        for (let i = this.#enclosed(ray, stone) - 1; i >= 0; i--) cells[ray[i]] = stone;
      }
      cells[action] = stone;
    }
    if (this.#canMove(3 - stone) || this.#canMove(stone)) return undefined;
    return Math.sign(cells.reduce((lead, cell) => lead + (cell === stone ? 1 : cell ? -1 : 0), 0));
  }

  #canMove(stone) {
    for (let cell = 0; cell < PASS; cell++) if (this.#encloses(cell, stone)) return true;
    return false;
  }

  #encloses(cell, stone) {
    if (this.cells[cell] !== 0) return false;
    for (const ray of RAYS[cell]) if (this.#enclosed(ray, stone) > 0) return true;
    return false;
  }

  /** The other's stones at the start of a ray, if one of `stone` follows them. */
  #enclosed(ray, stone) {
    let count = 0;
    while (count < ray.length && this.cells[ray[count]] === 3 - stone) count++;
    return count < ray.length && this.cells[ray[count]] === stone ? count : 0;
  }
}
