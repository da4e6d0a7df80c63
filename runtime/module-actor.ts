import { isMaskable, maskLength } from "../core/acting/action-masks.js";
import { actionSize } from "../core/acting/env-actions.js";
import { probabilityCount } from "../core/acting/judgement.js";
import { slotDtype } from "../core/acting/observation-fit.js";
import type { ActingPass, Actor, JudgingPass } from "../core/acting/passes.js";
import type { Playing } from "../core/acting/player.js";
import { ARRAY_TYPES, type ArrayOf, type Dtype } from "../core/arrays.js";
import { COUNT, FUNCTION, WHOLE, checkOption, choice } from "../core/options/index.js";
import { createMemory } from "../core/wasm-memory.js";
import { SECTIONS, type Manifest, type PassLayout } from "./format.js";
import { importsWith } from "./sandbox.js";

/** Runs the programs of an exported module, in a memory of its own. */
export class ModuleActor implements Actor {
  /** For each size, smallest first: the deterministic pass, and the one that samples. */
  readonly #passes: readonly (readonly ActingPass[])[];
  readonly #judges: readonly JudgingPass[];

  private constructor(passes: readonly (readonly ActingPass[])[], judges: readonly JudgingPass[]) {
    this.#passes = passes;
    this.#judges = judges;
  }

  static async start(
    module: WebAssembly.Module,
    { pages, segments, passes }: Manifest,
    policy: Playing["policy"],
  ): Promise<ModuleActor> {
    checkOption("The runtime", "pages", pages, COUNT);
    checkOption("The runtime", "smallest batch", passes[0]?.rows, choice([1]));
    const memory = createMemory({ initial: pages, maximum: pages });
    const [data] = WebAssembly.Module.customSections(module, SECTIONS.data);
    let end = 0;
    for (const { address, bytes } of segments) {
      arrayAt(memory, address, bytes, "uint8").set(new Uint8Array(data, end, bytes));
      end += bytes;
    }
    checkOption("The runtime", "data size", data.byteLength, choice([end]));

    const { exports } = await WebAssembly.instantiate(module, importsWith(memory));
    const arrays = passes.map((layout) => passArrays(memory, layout, policy));
    const program = (i: number, name: number): ActingPass & JudgingPass => {
      checkOption("The runtime", "program", exports[name], FUNCTION);
      return { ...arrays[i], run: exports[name] as () => void };
    };
    return new ModuleActor(
      arrays.map((_, i) => [program(i, 2 * i), program(i, 2 * i + 1)]),
      arrays.flatMap(({ probabilities, values }, i) =>
        (probabilities ?? values) ? [program(i, 2 * arrays.length + i)] : [],
      ),
    );
  }

  pass(rows: number, samples: boolean): ActingPass {
    let i = this.#passes.length - 1;
    while (this.#passes[i][0].rows > rows) i--;
    return this.#passes[i][samples ? 1 : 0];
  }

  judge(rows: number): JudgingPass | undefined {
    return this.#judges.findLast((pass) => pass.rows <= rows);
  }
}

function passArrays(
  memory: WebAssembly.Memory,
  layout: PassLayout,
  { observationSpace, actionSpace, noise, stateSize }: Playing["policy"],
): Omit<ActingPass & JudgingPass, "run"> {
  const { rows } = layout;
  checkOption("The runtime", "rows", rows, COUNT);
  const floats = (address: number | undefined, width: number): Float32Array =>
    arrayAt(memory, address, rows * width, "float32");
  const { probabilities, values } = layout;
  return {
    rows,
    ...(probabilities !== undefined && {
      probabilities: floats(probabilities, probabilityCount(actionSpace)),
    }),
    ...(values !== undefined && { values: floats(values, 1) }),
    observations: observationSpace.leaves.map(({ space }, leaf) =>
      arrayAt(memory, layout.observations[leaf], rows * space.size, slotDtype(space)),
    ),
    masks: isMaskable(actionSpace)
      ? arrayAt(memory, layout.masks, rows * maskLength(actionSpace), "uint8")
      : undefined,
    state: stateSize > 0 ? floats(layout.state, stateSize) : undefined,
    noise: floats(layout.noise, noise.size),
    actions: floats(layout.actions, actionSize(actionSpace)),
  };
}

/** It throws if the array would not lie within the memory. */
function arrayAt<Type extends Dtype>(
  memory: WebAssembly.Memory,
  address: number | undefined,
  length: number,
  dtype: Type,
): ArrayOf[Type] {
  checkOption("The runtime", "address", address, WHOLE);
  checkOption("The runtime", "array length", length, WHOLE);
  return new ARRAY_TYPES[dtype](memory.buffer, address, length) as ArrayOf[Type];
}
