import { maskedChoices } from "../../../core/acting/action-masks.js";
import type { Space } from "../../../core/spaces/index.js";

/** For each float in a policy's action: the options that it chooses among, or 0 if it is continuous. */
export function actionChoices({ leaves }: Space): number[] {
  return leaves.flatMap(({ space }) =>
    space.type === "Box" ? new Array<number>(space.size).fill(0) : maskedChoices(space),
  );
}
