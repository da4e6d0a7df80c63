import { expect, test } from "vitest";
import { Random } from "../../../core/random.js";
import { FINISHED, Tree, sequentialHalving } from "../../../core/search/tree.js";

const softmax = (logits) => {
  const sum = logits.reduce((total, x) => total + Math.exp(x), 0);
  return logits.map((x) => Math.exp(x) / sum);
};
const close = (values) => values.map((x) => expect.closeTo(x, 5));

/**
 * Searches a game that is written out: a position has `priors`, a `value` and `moves`, and a move has
 * a `reward` and, unless it ends the game, leads `to` a position, with a `discount` of −1 by default.
 */
function search(root, simulations, temperature = 0, random = new Random(0)) {
  const n = root.priors.length;
  const tree = new Tree(n, simulations);
  const [positions, played] = [[], []];
  const expand = (position) => {
    positions[tree.nextNode] = position;
    const mask = Uint8Array.from(position.priors, (prior) => prior > 0);
    tree.expand(Float32Array.from(position.priors), mask, 0, position.value);
  };
  tree.begin(temperature, random);
  expand(root);
  for (let node; (node = tree.select()) !== FINISHED;) {
    played.push(`${node}:${tree.action}`);
    const { reward = 0, to, discount = -1 } = positions[node].moves[tree.action];
    tree.play(reward, to && discount);
    if (to) expand(to);
  }
  const policy = new Float32Array(n);
  const value = tree.improve(policy, 0);
  return { played, action: tree.choose(), policy: [...policy], value, q: [...tree.actionValues()] };
}

test.each([
  // Two rounds of 16 / 2 = 8: four moves twice each, then two moves four times each.
  [4, [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]],
  // Three rounds, in which ⌊16 / (3 · moves)⌋, or 1, goes to each of 7, 3 and then 2 moves.
  [7, [0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 4, 4]],
  [7, [0, 0, 0]],
  [1, [0, 1, 2, 3]],
])("sequential halving among %i moves", (moves, expected) => {
  const schedule = new Int32Array(expected.length);
  sequentialHalving(moves, schedule);
  expect([...schedule]).toEqual(expected);
});

test("a move without visits takes the mixed value, and a forbidden one gets nothing", () => {
  const moves = [{ reward: -1 }, { reward: 1 }];
  const found = search({ priors: [0.5, 0.3, 0.2, 0], value: 0.2, moves }, 2);
  expect(found.played).toEqual(["0:0", "0:1"]);
  expect(found.q).toEqual([-1, 1, NaN, NaN]);
  // The mixed value is (0.2 + 2 · (0.5 · −1 + 0.3 · 1) / 0.8) / 3 = −0.1, which is 0.45 of the way from −1 to 1.
  // σ multiplies that by (50 + 1) · 0.2.
  const policy = softmax([Math.log(0.5), Math.log(0.3) + 10.2, Math.log(0.2) + 0.45 * 10.2]);
  expect(found.policy).toEqual(close([...policy, 0]));
  expect(found.value).toBeCloseTo(-policy[0] + policy[1] - 0.1 * policy[2], 5);
  expect(found.action).toBe(1);
});

test("values change sign with the player, and take rewards and discounts on the way", () => {
  const reply = { priors: [0.9, 0.1], value: 0.5, moves: [{ reward: -1 }, { reward: 1 }] };
  const again = { priors: [0, 1], value: 0.4, moves: [undefined, { reward: 2 }] };
  const moves = [
    { reward: 0.25, to: reply, discount: -0.5 },
    { to: again, discount: 0.5 },
  ];
  const found = search({ priors: [0.6, 0.4], value: 0, moves }, 6);
  // Move 0 gives 0.25 − 0.5 · 0.5 = 0 and move 1 gives 0.5 · 0.4 = 0.2, so move 1 goes first in round two.
  // After move 0, the likelier reply is tried first. It loses, so then the other has the higher value.
  expect(found.played).toEqual(["0:0", "0:1", "2:1", "1:0", "1:1"]);
  // The replies are worth −1 and 1, and the improved policy among them is softmax(ln 0.9, ln 0.1 + 10.2).
  const [loses, wins] = softmax([Math.log(0.9), Math.log(0.1) + 10.2]);
  expect(found.q).toEqual(close([0.25 - 0.5 * (wins - loses), 0.5 * 2]));
  expect(found.action).toBe(1);
});

test("a difference that is small beside the stakes does not outweigh the prior", () => {
  const moves = [0.1, 0].map((reward) => ({ reward }));
  // σ is (50 + 2) · 0.2 · 0.1 = 1.04 at stakes of 1, and 10.4 at stakes of 0.1, against ln 9 = 2.2.
  expect(search({ priors: [0.1, 0.9], value: 1, moves }, 4).action).toBe(1);
  expect(search({ priors: [0.1, 0.9], value: 0, moves }, 4).action).toBe(0);
});

test.each([
  [1, [0.6, 0.3, 0.1]],
  [0.5, [36 / 46, 9 / 46, 1 / 46]],
])("where all moves are equal, temperature %d samples from the prior", (temperature, expected) => {
  const root = { priors: [0.6, 0.3, 0.1], value: 0, moves: [{}, {}, {}] };
  const [shares, random] = [[0, 0, 0], new Random(1)];
  for (let i = 0; i < 4000; i++) shares[search(root, 4, temperature, random).action] += 1 / 4000;
  shares.forEach((share, i) => expect(Math.abs(share - expected[i])).toBeLessThan(0.025));
});
