import { SpaceError, isFloat, type Batch, type Box, type Space } from "../../../core/index.js";

/** How far a value may pass a bound, as a share of the range: a last step often overshoots. */
const SLACK = 0.05;

const ADVICE =
  "Use the env, and the wrappers, that the dataset was recorded on, or rescale its values. If they " +
  "are right as they are, give the model's env to ExpertDataset.load or ExpertDataset.fromEpisodes.";

/**
 * Refuses values on another scale than the model's, such as pixels up to 255 for a Box up to 1.
 * Their shapes fit, so cloning would succeed and the model then play badly. `values` are in the
 * model's space, and were `recordedIn` another. Where the two agree, an env may exceed its bounds.
 */
export function checkScale(
  what: "observations" | "actions",
  values: Batch,
  recordedIn: Space,
): void {
  values.space.leaves.forEach(({ path, space }, leaf) => {
    const own = recordedIn.leaves.find((one) => one.path === path)!.space;
    if (space.type !== "Box" || (own.type === "Box" && sameBounds(own, space))) return;
    const refuse = (finding: string): never => {
      throw new SpaceError(
        `The dataset's ${what}${path && ` (${path})`} ${finding}, but the model's are in ` +
          `${space.toString()}. ${ADVICE}`,
      );
    };
    // Other bounds give an action another meaning. Integer bounds may only have been inferred.
    const hasOwnScale = own.type === "Box" && own.isBounded && isFloat(own.dtype);
    if (what === "actions" && hasOwnScale) refuse(`were recorded in ${own.toString()}`);

    const { size } = space;
    const column = values.columns[leaf];
    for (let i = 0; i < column.length; i++) {
      if (isNearBounds(space, i % size, column[i])) continue;
      refuse(`have ${Number(column[i].toPrecision(7))} in row ${Math.floor(i / size)}`);
    }
  });
}

export function isNearBounds({ low, high }: Box, element: number, value: number): boolean {
  const range = high[element] - low[element];
  const slack = range < Infinity ? SLACK * range : SLACK;
  return value >= low[element] - slack && value <= high[element] + slack;
}

function sameBounds(a: Box, b: Box): boolean {
  const same = (x: Box["low"], y: Box["low"]): boolean =>
    x.every((bound, i) => Math.fround(bound) === Math.fround(y[i]));
  return same(a.low, b.low) && same(a.high, b.high);
}
