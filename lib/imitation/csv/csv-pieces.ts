import type { Batch } from "../../../core/batch.js";
import { asText, formatCsv } from "../../../host/files/csv-text.js";
import { Buffer } from "../../../host/node.js";
import type { Steps } from "../dataset/steps.js";
import { transitionsOf } from "../dataset/transitions.js";
import { elementNames } from "./column-names.js";

/** Text is written in pieces of about this many characters. */
const PIECE = 2 ** 16;

/** A CSV file with a row for each transition, and a column for each element. */
export async function* csvPieces(steps: Steps): AsyncGenerator<Uint8Array> {
  const { observations, actions, bounds, endings, infos } = steps;
  const header = [
    ...["episode", "step"],
    ...elementNames("obs", observations.space),
    ...elementNames("action", actions.space),
    "reward",
    ...elementNames("next_obs", observations.space),
    ...["terminated", "truncated"],
    ...Object.keys(infos).map((key) => `info.${key}`),
  ];
  const extras = Object.values(infos);
  const cells = ({ columns, space: { leaves } }: Batch, row: number): string =>
    leaves
      .map(({ space: { size } }, i) => columns[i].subarray(row * size, (row + 1) * size).join())
      .join();

  let text = formatCsv([header.map(asText)]);
  for (const { episode, row, transition: step } of transitionsOf(steps)) {
    const isLast = row + 1 === bounds[episode + 1];
    const next = isLast ? cells(endings!.observations, episode) : cells(observations, row + 1);
    text +=
      `${episode},${row - bounds[episode]},${cells(observations, row)},${cells(actions, row)},` +
      `${step.reward},${next},${Number(step.terminated)},${Number(step.truncated)}`;
    for (const values of extras) text += Number.isNaN(values[row]) ? "," : `,${values[row]}`;
    text += "\n";
    if (text.length < PIECE) continue;
    yield Buffer.from(text);
    text = "";
  }
  yield Buffer.from(text);
}
