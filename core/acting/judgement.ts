import type { Batch } from "../batch.js";
import type { Random } from "../random.js";
import type { Space } from "../spaces/index.js";
import type { Noise } from "./noise.js";
import { PASS_ROWS, rowsOf, runPass } from "./passes.js";
import type { Actor, Query } from "./passes.js";

const [SINGLE, FEW] = PASS_ROWS;

/** What a network makes of some observations, with their rows end to end. */
export interface Judgement {
  /** If its actions have choices: of each option, or of each switch being on. */
  readonly probabilities?: Float32Array;
  /** If it has a critic. */
  readonly values?: Float32Array;
}

/** `valueUnit` takes values to the env's units. The query's state stays as it is. */
export function judge(actor: Actor, query: Query, valueUnit: number): Judgement {
  const { size } = query.observations;
  const pass = actor.judge(size === 1 ? SINGLE : FEW, !!query.masks);
  if (!pass) return {};
  const sources = [pass.probabilities, pass.values];
  const targets = sources.map((data) => data && new Float32Array((data.length / pass.rows) * size));
  for (let first = 0; first < size; first += pass.rows) {
    const count = Math.min(pass.rows, size - first);
    runPass(pass, query, first, count);
    sources.forEach(
      (data, i) =>
        data &&
        targets[i]!.set(rowsOf(data, pass.rows, 0, count), first * (data.length / pass.rows)),
    );
  }
  return { probabilities: targets[0], values: targets[1]?.map((value) => value * valueUnit) };
}

/** The probabilities in one row of a `Judgement`. */
export function probabilityCount({ leaves }: Space): number {
  return leaves.reduce((sum, { space }) => {
    if (space.type === "MultiDiscrete") return space.nvec.reduce((a, b) => a + b, sum);
    return sum + (space.type === "Box" ? 0 : space.n);
  }, 0);
}

/** Draws each choice among `actions` again, with chances in proportion to probability^(1 / temperature). */
export function redrawChoices(
  actions: Batch<unknown>,
  probabilities: Float32Array,
  temperature: number,
  random: Random,
): void {
  // The Gumbel-max trick, in which no power can overflow.
  const score = (probability: number): number =>
    Math.log(probability) - temperature * Math.log(-Math.log(random.uniform()));
  let at = 0;
  const draw = (options: number): number => {
    let best = 0;
    for (let option = 0, highest = -Infinity; option < options; option++) {
      const drawn = score(probabilities[at++]);
      if (drawn > highest) [best, highest] = [option, drawn];
    }
    return best;
  };
  for (let row = 0; row < actions.size; row++) {
    actions.space.leaves.forEach(({ space }, leaf) => {
      const column = actions.columns[leaf];
      for (let i = 0, to = row * space.size; i < space.size; i++, to++) {
        if (space.type === "Discrete") column[to] = space.start + draw(space.n);
        else if (space.type === "MultiDiscrete") column[to] = draw(space.nvec[i]);
        else if (space.type === "MultiBinary")
          column[to] = score(probabilities[at]) > score(1 - probabilities[at++]) ? 1 : 0;
      }
    });
  }
}

/** The same for a Gaussian: that power of its density has `temperature` times its variance. */
export function tempered(noise: Noise, temperature: number): Noise {
  const { size, normal, isHeld } = noise;
  const fill: Noise["fill"] = (out, random) => {
    noise.fill(out, random);
    for (let row = 0; row < out.length; row += size) {
      for (const { start, length } of normal) {
        for (let i = 0; i < length; i++) out[row + start + i] *= Math.sqrt(temperature);
      }
    }
  };
  return { size, normal, isHeld, fill };
}
