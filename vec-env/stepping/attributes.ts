import { emitWarning } from "../../host/platform.js";
import { isPlain, type Change, type Restored } from "./env-fields.js";
import { digestOf } from "./state-parts.js";

/** The latest change to a field. */
export type Attribute = Change & {
  /** A digest of the value that was set before the envs first stepped, if one was. */
  setUp?: string;
};

/** Each env's attributes, as a checkpoint holds them. */
export type SavedAttributes = Attribute[][];

let hasWarned = false;

/** What `setAttr` and `envMethod` have changed in each env of a VecEnv, which a checkpoint keeps. */
export class Attributes {
  /** The VecEnv's steps so far. */
  steps = 0;
  readonly #count: number;
  readonly #envs: Map<string, { attribute: Attribute; step: number }>[] = [];

  constructor(count: number) {
    this.#count = count;
  }

  of(index: number): Attribute[] {
    return Array.from(this.#envs[index]?.values() ?? [], ({ attribute }) => attribute);
  }

  note(index: number, change: Change): void {
    const earlier = this.#envs[index]?.get(change.name)?.attribute;
    const setUp = this.steps === 0 ? digestOf(change.value) : earlier?.setUp;
    this.#put(index, { ...change, setUp }, this.steps);
  }

  /** Undefined if nothing was changed. */
  getState(): SavedAttributes | undefined {
    if (this.#envs.length === 0) return undefined;
    return Array.from({ length: this.#count }, (_, index) => this.of(index).filter(canBeSaved));
  }

  /**
   * Gives the envs what was changed in those of a saved run, except where the user has since chosen
   * otherwise. Says how an env was made otherwise, if one was.
   */
  async restore(
    saved: SavedAttributes,
    apply: (index: number, attribute: Attribute) => Promise<Restored>,
  ): Promise<string | undefined> {
    let difference: string | undefined;
    for (let index = 0; index < this.#count && saved.length > 0; index++) {
      for (const attribute of shareOf(saved, index)) {
        const own = this.#envs[index]?.get(attribute.name)?.attribute;
        // A script that runs again repeats its set-up, which is no new choice.
        if (own && (this.steps > 0 || digestOf(own.value) !== attribute.setUp)) continue;
        const outcome = await apply(index, own ? { ...attribute, made: undefined } : attribute);
        if (outcome === "set") this.#put(index, attribute, -1);
        if (outcome === "madeOtherwise" && attribute.isGiven) {
          difference ??= `env ${index} was made with another ${attribute.name}`;
        }
      }
    }
    return difference;
  }

  /** Takes over from the same envs in another number. */
  inherit(other: Attributes): void {
    const all = Array.from({ length: other.#count }, (_, index) => other.of(index));
    for (let index = 0; index < this.#count; index++) {
      for (const attribute of shareOf(all, index)) this.#put(index, attribute, -1);
    }
  }

  /** What the user has chosen since the envs last stepped, and was not `saved` as it is. */
  choices(saved: SavedAttributes): { index: number; attribute: Attribute }[] {
    return this.#envs.flatMap((own, index) =>
      [...own.values()].flatMap(({ attribute, step }) => {
        const old = saved[index]?.find(({ name }) => name === attribute.name);
        const isNew = !old || digestOf(old.value) !== digestOf(attribute.value);
        return attribute.isGiven && step === this.steps && isNew ? [{ index, attribute }] : [];
      }),
    );
  }

  #put(index: number, attribute: Attribute, step: number): void {
    (this.#envs[index] ??= new Map()).set(attribute.name, { attribute, step });
  }
}

/** Further envs take turns at what all of the earlier ones had. */
function shareOf(all: SavedAttributes, index: number): Attribute[] {
  const isOfAll = ({ name }: Attribute): boolean =>
    all.every((list) => list.some((other) => other.name === name));
  return all[index] ?? all[index % all.length].filter(isOfAll);
}

function canBeSaved({ name, value }: Attribute): boolean {
  if (isPlain(value)) return true;
  if (!hasWarned) {
    emitWarning(
      `What setAttr("${name}") was given is not plain data, so a checkpoint cannot hold it. Set ` +
        `it again after loading.`,
      "setAttr",
    );
  }
  hasWarned = true;
  return false;
}
