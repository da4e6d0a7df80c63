// Scripted players of any BoardGame. Each takes the game and a generator, and leaves the game as it was.

export function legalMoves(game) {
  const moves = [];
  for (let move = 0; move < game.actionSpace.n; move++) if (game.isLegal(move)) moves.push(move);
  return moves;
}

/** Gives the mover's score if that ends the game. Unlike `step`, it makes no observation. */
function play(game, move) {
  const score = game.play(move);
  game.mover = 1 - game.mover;
  return score;
}

function randomMove(game, random) {
  const moves = legalMoves(game);
  return moves[random.integer(moves.length)];
}

/** Gives `look` the mover's score after a move, or undefined if the game goes on, and takes the move back. */
export function trying(game, move, look) {
  const state = game.getState();
  const result = look(play(game, move));
  game.setState(state);
  return result;
}

/** The mover's best score within so many plies, and the moves that reach it. */
export function minimax(game, plies) {
  const moves = legalMoves(game);
  const rest = () => (plies > 1 ? -minimax(game, plies - 1).best : 0);
  const scores = moves.map((move) => trying(game, move, (score) => score ?? rest()));
  const best = Math.max(...scores);
  return { best, moves: moves.filter((_, i) => scores[i] === best) };
}

/** It takes a win, avoids a loss on the next move, and otherwise plays at random. */
export function twoPlies(game, random) {
  const { moves } = minimax(game, 2);
  return moves[random.integer(moves.length)];
}

/** UCT: UCB1 with √2 on scores from 0 to 1, a new node and a random playout each time, and the most visited move. */
export function treeSearch(game, random, playouts = 1000) {
  const start = game.getState();
  const nodeAfter = (move, score) => {
    const untried = score === undefined ? random.shuffle(legalMoves(game)) : [];
    return { move, score, untried, children: [], visits: 0, points: 0 };
  };
  const best = (nodes, rate) => nodes.reduce((a, b) => (rate(b) > rate(a) ? b : a));

  /** Each of these gives the score of the player who has just moved. */
  const playOut = () => -(play(game, randomMove(game, random)) ?? playOut());
  const visit = (node) => {
    const score = node.score ?? (node.visits === 0 && node !== root ? playOut() : -descend(node));
    node.visits++;
    node.points += (score + 1) / 2;
    return score;
  };
  const descend = (node) => {
    if (node.untried.length > 0) {
      const move = node.untried.pop();
      node.children.push(nodeAfter(move, play(game, move)));
      return visit(node.children.at(-1));
    }
    const bound = ({ points, visits }) =>
      points / visits + Math.sqrt((2 * Math.log(node.visits)) / visits);
    const child = best(node.children, bound);
    play(game, child.move);
    return visit(child);
  };

  const root = nodeAfter();
  for (let i = 0; i < playouts; i++) {
    visit(root);
    game.setState(start);
  }
  return best(root.children, ({ visits }) => visits).move;
}

/** Plays `games` games with sides swapped, and counts the first player's results. */
export function playGames(game, first, second, games, random) {
  const tally = { wins: 0, draws: 0, losses: 0 };
  for (let i = 0; i < games; i++) {
    game.reset();
    let score, isFirst;
    while (score === undefined) {
      isFirst = game.mover === i % 2;
      score = play(game, (isFirst ? first : second)(game, random));
    }
    tally[score === 0 ? "draws" : score > 0 === isFirst ? "wins" : "losses"]++;
  }
  return tally;
}

/** An agent as such a player. */
export function playerOf(agent) {
  return (world) => agent.act(world.observe(), world.actionMask(), { world });
}
