import { Discrete, Random, andThen, inspect } from "../../core/index.js";
import type { Space, TypedArray } from "../../core/index.js";
import type { Awaitable, Env, ResetOptions, ResetResult, StepResult } from "../env.js";
import { isMultiAgentEnv } from "../multi-agent/multi-agent-env.js";
import { PackedWorld } from "../multi-agent/packed-world.js";
import { ACTING, REWARDS } from "../multi-agent/world-layout.js";
import { randomActions } from "../random-actions.js";
import { layersOf } from "../stepping/env-results.js";
import { checkSpaces } from "./check-spaces.js";
import { partName, type Findings } from "./findings.js";

/** `given` as the checks can play it. That is itself, unless it is a world. */
export function forTrial(given: Env, findings: Findings): Env {
  const env = isMultiAgentEnv(given) ? (new PackedWorld(given) as Env) : given;
  const packed = layersOf(env).find((layer) => layer instanceof PackedWorld);
  for (const spaces of packed?.layout.roles ?? [env]) checkSpaces(spaces, findings);
  return packed ? new WorldTrial(env, packed, findings) : env;
}

/** A world as one env, whose action seeds a random legal move for each agent. */
class WorldTrial implements Env {
  readonly observationSpace: Space;
  readonly actionSpace = new Discrete(2 ** 30);
  readonly isWorldTrial = true;
  readonly getState: Env["getState"];
  readonly setState: Env["setState"];
  readonly render: Env["render"];
  readonly #env: Env;
  readonly #packed: PackedWorld;
  readonly #findings: Findings;

  /** `env` is `packed` with any time limit. */
  constructor(env: Env, packed: PackedWorld, findings: Findings) {
    this.#env = env;
    this.#packed = packed;
    this.#findings = findings;
    this.observationSpace = env.observationSpace;
    this.render = () => env.render!();
    if (packed.env.getState) this.getState = () => env.getState!();
    if (packed.env.setState) this.setState = (state) => env.setState!(state);
  }

  reset(options?: ResetOptions): Awaitable<ResetResult> {
    return andThen(this.#env.reset(options), (result) => (this.#checkBounds(), result));
  }

  step(seed: unknown): Awaitable<StepResult> {
    const { layout, columns } = this.#packed;
    const random = new Random(seed as number);
    const moves = layout.roles.flatMap(({ actionSpace, maxAgents, maskSize, maskColumn }) => {
      const masks = maskSize > 0 ? (columns[maskColumn] as Uint8Array) : undefined;
      return randomActions(actionSpace, maxAgents, masks, random).columns;
    });
    return andThen(this.#env.step(layout.actionSpace.assemble(moves)), (result) => {
      this.#checkBounds();
      // Sizes, since what one agent wins another may lose.
      const reward = (columns[REWARDS] as Float64Array).reduce((sum, r) => sum + Math.abs(r), 0);
      return { ...result, reward };
    });
  }

  #checkBounds(): void {
    const { layout, columns, roster } = this.#packed;
    for (const { observationSpace, observationColumn, seats } of layout.roles) {
      observationSpace.leaves.forEach(({ path, space }, leaf) => {
        if (space.type !== "Box") return;
        const values: TypedArray = columns[observationColumn + leaf];
        const seatOf = (at: number): number => seats[0] + Math.floor(at / space.size);
        const at = values.findIndex((value: number, i: number) => {
          const isOutside = value < space.low[i % space.size] || value > space.high[i % space.size];
          return isOutside && columns[ACTING][seatOf(i)] === 1;
        });
        if (at < 0) return;
        const name = partName("the observation", path);
        this.#findings.error(
          `${name} bounds`,
          `At step ${roster.steps}, agent ${inspect(roster.ids[seatOf(at)])}: element ` +
            `${at % space.size} of ${name} is ${+values[at].toPrecision(7)}, outside ` +
            `${space.toString()}. Clip the value or widen the bounds.`,
        );
      });
    }
  }
}
