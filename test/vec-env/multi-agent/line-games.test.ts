import { expect, test } from "vitest";
import { ConnectFour, TicTacToe } from "../../../vec-env/index.js";
import type { BoardGame } from "../../../vec-env/index.js";

function play(game: BoardGame, moves: number[]) {
  game.reset();
  return moves.map((move) => game.step({ [game.players[game.mover]]: move })).at(-1)!;
}

test("tic-tac-toe has its 255,168 games", () => {
  const game = new TicTacToe();
  const counts = new Map<number | undefined, number>();
  const walk = (): void => {
    const state = game.getState();
    game.actionMask().forEach((isLegal, move) => {
      if (!isLegal) return;
      const { rewards } = game.step({ [game.players[game.mover]]: move });
      if (rewards) counts.set(rewards.x, (counts.get(rewards.x) ?? 0) + 1);
      else walk();
      game.setState(state);
    });
  };
  game.reset();
  walk();
  expect(Object.fromEntries(counts)).toEqual({ 1: 131_184, "-1": 77_904, 0: 46_080 });
});

test.each([
  ["across", [0, 0, 1, 1, 3, 3, 2]],
  ["down", [6, 5, 6, 5, 6, 5, 6]],
  ["rising", [0, 1, 1, 2, 2, 3, 2, 3, 3, 5, 3]],
  ["falling", [6, 5, 5, 4, 4, 3, 4, 3, 3, 1, 3]],
])("Connect Four is won by a line %s", (_, moves) => {
  expect(play(new ConnectFour(), moves)).toEqual({
    observations: {},
    rewards: { red: 1, yellow: -1 },
    terminated: { red: true, yellow: true },
  });
});

test("a line does not wrap around the edge", () => {
  expect(play(new ConnectFour(), [0, 1, 1, 5, 6, 5, 2, 3, 6, 4, 0]).rewards).toBeUndefined();
});

test("the mover sees its own stones first, and may not play in a full column", () => {
  const game = new ConnectFour();
  const { yellow } = play(game, [3]).observations;
  expect([...yellow!.keys()].filter((i) => yellow![i])).toEqual([(5 * 7 + 3) * 2 + 1]);
  play(game, [3, 3, 3, 3, 3, 3]);
  expect([...game.actionMask()]).toEqual([1, 1, 1, 0, 1, 1, 1]);
  expect(() => game.step({ red: 3 })).toThrow("red's turn, and 3 is not a legal move");
});
