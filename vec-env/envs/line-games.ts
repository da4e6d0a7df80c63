import { Discrete } from "../../core/spaces/index.js";
import { BoardGame, type Outcome } from "./board-game.js";

/** A game that is won by a straight line of stones, and drawn on a full board. */
abstract class LineGame extends BoardGame {
  protected place(cell: number, toWin: number): Outcome {
    this.cells[cell] = this.mover + 1;
    const row = Math.floor(cell / this.columns);
    const column = cell % this.columns;
    // Across, then the three lines that lead downwards.
    for (let line = -2; line <= 1; line++) {
      const down = line === -2 ? 0 : 1;
      const right = line === -2 ? 1 : line;
      const others = this.#run(row, column, down, right) + this.#run(row, column, -down, -right);
      if (others + 1 >= toWin) return 1;
    }
    return this.cells.includes(0) ? undefined : 0;
  }

  /** The mover's stones in a row, beginning next to a cell. */
  #run(row: number, column: number, down: number, right: number): number {
    const { cells, rows, columns, mover } = this;
    for (let count = 0; ; count++) {
      row += down;
      column += right;
      if (row < 0 || row >= rows || column < 0 || column >= columns) return count;
      if (cells[row * columns + column] !== mover + 1) return count;
    }
  }
}

/** Three in a row, for "x" and then "o". An action is a cell, row by row. */
export class TicTacToe extends LineGame {
  readonly actionSpace = new Discrete(9);

  constructor() {
    super(["x", "o"], 3, 3);
  }

  protected isLegal(cell: number): boolean {
    return this.cells[cell] === 0;
  }

  protected play(cell: number): Outcome {
    return this.place(cell, 3);
  }
}

/** Four in a row on six rows, for "red" and then "yellow". An action drops a stone in a column. */
export class ConnectFour extends LineGame {
  readonly actionSpace = new Discrete(7);

  constructor() {
    super(["red", "yellow"], 6, 7);
  }

  protected isLegal(column: number): boolean {
    return this.cells[column] === 0;
  }

  protected play(column: number): Outcome {
    let cell = this.cells.length - this.columns + column;
    while (this.cells[cell] !== 0) cell -= this.columns;
    return this.place(cell, 4);
  }
}
