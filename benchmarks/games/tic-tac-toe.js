// Judges a player of tic-tac-toe by every game that the other side can bring about.
import { TicTacToe } from "steady-rl/vec-env";
import { legalMoves, minimax, trying } from "./opponents.js";

const BEST = new Map();

export function perfectMoves(game) {
  const key = game.cells.join();
  if (!BEST.has(key)) BEST.set(key, minimax(game, 9).moves);
  return BEST.get(key);
}

/** Plays `player` on both sides, against each of the moves that `theirMoves` gives in each position. */
export function countLosses(player, theirMoves) {
  const game = new TicTacToe();
  const losses = (side) => {
    const isOurs = game.mover === side;
    const after = (score) => (score === undefined ? losses(side) : [!isOurs && score > 0]);
    return (isOurs ? [player(game)] : theirMoves(game)).flatMap((move) =>
      trying(game, move, after),
    );
  };
  const games = [0, 1].flatMap(losses);
  return { lost: games.filter(Boolean).length, games: games.length };
}

export function lossesText(player) {
  const lines = Object.entries({ perfect: perfectMoves, any: legalMoves }).map(([name, moves]) => {
    const { lost, games } = countLosses(player, moves);
    return `loses ${lost} of ${games} games against ${name} moves`;
  });
  return lines.join(", ");
}
