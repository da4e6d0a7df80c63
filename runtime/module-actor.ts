import { isMaskable, maskLength } from "../core/acting/action-masks.js";
import { actionSize } from "../core/acting/env-actions.js";
import { slotDtype } from "../core/acting/observation-fit.js";
import type { ActingPass, Actor } from "../core/acting/passes.js";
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

  private constructor(passes: readonly (readonly ActingPass[])[]) {
    this.#passes = passes;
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
    return new ModuleActor(
      passes.map((layout, i) => {
        const arrays = passArrays(memory, layout, policy);
        return [exports[2 * i], exports[2 * i + 1]].map((run) => {
          checkOption("The runtime", "program", run, FUNCTION);
          return { ...arrays, run: run as () => void };
        });
      }),
    );
  }

  pass(rows: number, samples: boolean): ActingPass {
    let i = this.#passes.length - 1;
    while (this.#passes[i][0].rows > rows) i--;
    return this.#passes[i][samples ? 1 : 0];
  }
}

function passArrays(
  memory: WebAssembly.Memory,
  layout: PassLayout,
  { observationSpace, actionSpace, noise, stateSize }: Playing["policy"],
): Omit<ActingPass, "run"> {
  const { rows } = layout;
  checkOption("The runtime", "rows", rows, COUNT);
  const floats = (address: number | undefined, width: number): Float32Array =>
    arrayAt(memory, address, rows * width, "float32");
  return {
    rows,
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
