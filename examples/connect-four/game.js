// Connect Four as a MultiAgentEnv. It imports only the runtime, so it runs in Node and in the page.
import { Box, Discrete } from "steady-rl/runtime";

export const [ROWS, COLUMNS] = [6, 7];
const OTHER = { red: "yellow", yellow: "red" };

/** For each cell, the lines of four that pass through it. */
const LINES = Array.from({ length: ROWS * COLUMNS }, () => []);
for (let cell = 0; cell < ROWS * COLUMNS; cell++) {
  const column = cell % COLUMNS;
  const steps = [
    COLUMNS,
    ...(column <= 3 ? [1, COLUMNS + 1] : []),
    ...(column >= 3 ? [COLUMNS - 1] : []),
  ];
  for (const step of steps.filter((step) => cell + 3 * step < ROWS * COLUMNS)) {
    const line = [0, 1, 2, 3].map((i) => cell + i * step);
    for (const member of line) LINES[member].push(line);
  }
}

export default class Game {
  /** The mover's stones, then the other's, so that one network plays both colours. */
  observationSpace = new Box({ low: 0, high: 1, shape: [ROWS, COLUMNS, 2] });
  actionSpace = new Discrete(COLUMNS);
  maxAgents = 2;
  /** Row by row from the top: 1 for red, −1 for yellow. */
  cells = new Int8Array(ROWS * COLUMNS);
  mover = "red";

  reset() {
    this.cells.fill(0);
    this.mover = "red";
    return { observations: { red: this.observe() } };
  }

  step(actions) {
    const player = this.mover;
    const cell = this.landing(actions[player]);
    this.cells[cell] = player === "red" ? 1 : -1;
    this.mover = OTHER[player];
    const reward = this.lineThrough(cell) ? 1 : 0;
    if (!reward && this.cells.includes(0))
      return { observations: { [this.mover]: this.observe() } };
    return {
      observations: {},
      rewards: { [player]: reward, [this.mover]: -reward },
      terminated: { red: true, yellow: true },
    };
  }

  actionMask() {
    return this.cells.slice(0, COLUMNS).map((stone) => (stone === 0 ? 1 : 0));
  }

  getState() {
    return { cells: this.cells.slice(), mover: this.mover };
  }

  setState({ cells, mover }) {
    this.cells.set(cells);
    this.mover = mover;
  }

  observe() {
    const { cells } = this;
    const own = this.mover === "red" ? 1 : -1;
    const observation = new Float32Array(2 * cells.length);
    for (let cell = 0; cell < cells.length; cell++) {
      if (cells[cell] !== 0) observation[2 * cell + (cells[cell] === own ? 0 : 1)] = 1;
    }
    return observation;
  }

  /** The cell where a stone would come to rest. */
  landing(column) {
    for (let cell = (ROWS - 1) * COLUMNS + column; cell >= 0; cell -= COLUMNS) {
      if (this.cells[cell] === 0) return cell;
    }
    throw new Error(`Column ${column} has no room.`);
  }

  /** Four in a row, if the stone in this cell has made them. */
  lineThrough(cell) {
    const { cells } = this;
    return LINES[cell].find((line) => line.every((member) => cells[member] === cells[cell]));
  }
}
