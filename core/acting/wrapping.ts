import { UsageError } from "../errors.js";
import { spaceFromJson, type Box, type Space, type SpaceJson } from "../spaces/index.js";

/** A wrapper that changes what a model sees or does, as plain data. */
export type WrapperRecord = {
  readonly name: string;
  /** With another "size", the bare env's observations cannot be taken for the wrapper's. */
  readonly observations?: "values" | "size";
  /** The Box that it maps actions onto linearly, or "values" if only its code can say. */
  readonly actions?: "values" | SpaceJson;
};

/** What stood between a model and its bare env, outermost first, but for its own preprocessing. */
export type Wrapping = readonly WrapperRecord[];

/** The bare env's actions, if they are those of `actionSpace` in other units. */
export function rescaledBox(wrapping: Wrapping, actionSpace: Space): Box | undefined {
  const maps = wrapping.flatMap(({ actions }) => actions ?? []);
  if (maps.length === 0 || maps.includes("values")) return undefined;
  const box = spaceFromJson(maps.at(-1) as SpaceJson) as Box;
  return box.equals(actionSpace) ? undefined : box;
}

/** The wrappers without which a model would play wrongly in the bare env, and not notice. */
export function unrepeatable(wrapping: Wrapping): string[] {
  // Whoever must apply one wrapper may well apply the rescaling too.
  const changesActions = wrapping.some(({ actions }) => actions);
  return wrapping
    .filter(
      ({ actions, observations }) =>
        actions === "values" || observations === "values" || (observations && changesActions),
    )
    .map(({ name }) => name);
}

/** `remedy` shows how to ask for an agent of the wrapped env. */
export function checkRepeatable(wrapping: Wrapping, remedy: string): void {
  const names = unrepeatable(wrapping);
  if (names.length === 0) return;
  throw new UsageError(
    `This model trained under ${names.join(" and ")}, whose changes to observations or actions ` +
      `it cannot repeat, so it would play wrongly in the bare env. Play in an env with all the ` +
      `wrappers of training, and say so with ${remedy}.`,
  );
}
