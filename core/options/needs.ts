import { OptionError } from "../errors.js";
import { inspect } from "../inspect.js";
import { valueAt, type GivenOption } from "./given.js";
import type { Need, Option } from "./schema.js";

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
    const isHarmless = isSame(value, option.default)
      ? isCopied || SILENT.includes(value)
      : isSame(value, valueAt(inherited, path));
    const unmet = !isHarmless && option.needs?.find(({ isMet }) => !isMet(situation as never));
    if (unmet) throw noEffect(title, path.join("."), value, unmet.what);
  }
}

/** Resolved options hold only JSON values and functions. */
function isSame(a: unknown, b: unknown): boolean {
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return a === b;
  const names = Object.keys({ ...a, ...b });
  return names.every((name) => isSame(Reflect.get(a, name), Reflect.get(b, name)));
}

/** The error for an option that does nothing without what is `needed`. */
export function noEffect(owner: string, name: string, value: unknown, needed: string): OptionError {
  return new OptionError(
    `${owner} was given ${inspect(value)} as ${name}, which would have no effect. ` +
      `It needs ${needed}. Otherwise, leave it out.`,
  );
}
