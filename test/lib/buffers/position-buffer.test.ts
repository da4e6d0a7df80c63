import { expect, test } from "vitest";
import { PositionBuffer } from "../../../lib/data/games/position-buffer.js";
import { NUMBER } from "../../support/tasks.js";

const END = 0;
const CUT = undefined;

/** Each move is its world, the search's value, the reward and the discount. λ is 0.5. */
function returnsAfter(capacity, moves) {
  const buffer = new PositionBuffer(NUMBER, 2, capacity, 2);
  for (const move of moves) {
    if (move === "cut") buffer.cut();
    else buffer.add(...move, 0.5);
  }
  return [...buffer.returns.subarray(0, buffer.size)];
}

const close = (values) => values.map((value) => expect.closeTo(value, 6));

test("a target is the λ-return of its own game, whose sign follows the mover", () => {
  const returns = returnsAfter(8, [
    [0, 0.2, 0, -0.5],
    [1, 1, 1, -0.5],
    [0, 0.4, 1, 0.5], // The same player moves again.
    [1, 0.5, 7, CUT],
    [0, -0.8, 2, END],
    [0, 9, 0, -0.5],
    [1, 9, 0, -0.5],
  ]);
  // G[4] = ½(−0.8) + ½·2 = 0.6
  // G[2] = ½·0.4 + ½(1 + 0.5·0.6) = 0.85
  // G[0] = ½·0.2 + ½(0 − 0.5·0.85) = −0.1125
  // G[3] = 0.5 (cut short: the search's value stands)
  // G[1] = ½·1 + ½(1 − 0.5·0.5) = 0.875
  // Nothing flows back from the two games that have just begun.
  expect(returns).toEqual(close([-0.1125, 0.875, 0.85, 0.5, 0.6, 9, 9]));
});

test("a game's end leaves alone the rows that its first moves have lost", () => {
  const returns = returnsAfter(2, [
    [0, 0, 0, -1],
    [0, 0, 0, -1],
    [1, 3, 0, -1],
    [0, 0, 1, END],
  ]);
  expect(returns).toEqual([3, 0.5]);
});

test("a game that was dropped takes nothing from the next", () => {
  expect(returnsAfter(2, [[0, 3, 0, -1], "cut", [0, 0, 1, END]])).toEqual([3, 0.5]);
});
