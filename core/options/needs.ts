import { isDeepStrictEqual } from "node:util";
import { OptionError } from "../errors.js";
import { inspect } from "../inspect.js";
import { valueAt } from "./given.js";
import type { GivenOption } from "./given.js";
import type { Option } from "./schema.js";

/** Something that an option has no effect without. */
export interface Need<Situation = never> {
  /** What turns the option on, as errors and the docs say it: "It needs …". */
  readonly what: string;
  readonly isMet: (situation: Situation) => boolean;
}

/** As defaults, these ask for nothing, so nothing is ignored. */
const SILENT: readonly unknown[] = [null, false, -1, "auto"];

/** The same option, refused where it is given and one of these is not met. */
export function needs<O extends Option>(option: O, ...needed: Need[]): O {
  return { ...option, needs: [...(option.needs ?? []), ...needed] };
}

/**
 * Refuses the first of the `given` options that can have no effect. `inherited` are the options of
 * the model that these go on from: what it already holds may be given again.
 */
export function checkNeeds(
  title: string,
  given: readonly GivenOption[],
  situation: { readonly options: object },
  inherited: object | undefined,
): void {
  for (const { path, option, isCopied } of given) {
    const value = valueAt(situation.options, path);
    const isHarmless = isDeepStrictEqual(value, option.default)
      ? isCopied || SILENT.includes(value)
      : isDeepStrictEqual(value, valueAt(inherited, path));
    const unmet = !isHarmless && option.needs?.find(({ isMet }) => !isMet(situation as never));
    if (!unmet) continue;
    throw new OptionError(
      `${title} was given ${inspect(value)} as ${path.join(".")}, which would have no effect. ` +
        `It needs ${unmet.what}. Otherwise, leave it out.`,
    );
  }
}
