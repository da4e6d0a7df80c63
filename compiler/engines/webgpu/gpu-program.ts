import { ARRAY_TYPES, EngineError } from "../../../core/index.js";
import type { Node } from "../../graph/graph.js";
import type { Address } from "./arena.js";
import { USAGE } from "./device.js";
import type { GpuStep } from "./split-sums.js";
import { workOf, type Submissions } from "./submissions.js";
import { loopKernel } from "./wgsl/loop.js";
import { matmulKernel } from "./wgsl/matmul.js";
import { gatherKernel, scatterKernel } from "./wgsl/rows.js";
import { uniformsFor, type Access, type Code, type Kernel } from "./wgsl/shader.js";

/** A uniform binding starts at a multiple of this many words, on any device. */
const UNIFORM_ALIGNMENT = 64;

interface Dispatch extends Kernel {
  /** The page behind each storage binding. */
  readonly pages: readonly number[];
  /** Where each array starts in its page, in its own elements. */
  readonly starts: readonly number[];
  readonly work: number;
}

/** A program's steps as dispatches of compute shaders. */
export class GpuProgram {
  readonly #device: GPUDevice;
  readonly #dispatches: readonly Dispatch[];
  #pipelines: GPUComputePipeline[] = [];
  #bound: { buffers: readonly GPUBuffer[]; starts: GPUBuffer; groups: GPUBindGroup[] } | undefined;

  constructor(device: GPUDevice, steps: readonly GpuStep[], addressOf: (node: Node) => Address) {
    this.#device = device;
    this.#dispatches = steps.map((step) => dispatchFor(step, addressOf));
    const limit = device.limits.maxStorageBuffersPerShaderStage;
    if (this.#dispatches.some(({ pages }) => pages.length > limit)) {
      throw new EngineError(
        `One step of the model reads more than ${limit} full buffers, which is all that this GPU ` +
          `can bind. Use a smaller rollout, or engine: "wasm".`,
      );
    }
  }

  /** Must finish before `bind`. */
  async compile(pipelineFor: (code: Code) => Promise<GPUComputePipeline>): Promise<void> {
    this.#pipelines = await Promise.all(this.#dispatches.map(({ code }) => pipelineFor(code)));
  }

  /** After `bind`. */
  encode(submissions: Submissions): void {
    const { groups } = this.#bound!;
    for (let i = 0; i < groups.length; i++) {
      const { grid, work } = this.#dispatches[i];
      const pass = submissions.forDispatch(work);
      pass.setPipeline(this.#pipelines[i]);
      pass.setBindGroup(0, groups[i]);
      pass.dispatchWorkgroups(grid[0], grid[1]);
    }
  }

  /** Points the dispatches at the arena's buffers. */
  bind(buffers: readonly GPUBuffer[]): void {
    if (this.#bound?.buffers === buffers) return;
    const device = this.#device;
    const blocks = this.#dispatches.map(({ starts }) => {
      const words = uniformsFor(starts);
      const length = Math.ceil(words.length / UNIFORM_ALIGNMENT) * UNIFORM_ALIGNMENT;
      return Array.from({ length }, (_, i) => words[i] ?? 0);
    });
    const table = Uint32Array.from(blocks.flat());
    const starts =
      this.#bound?.starts ?? device.createBuffer({ size: table.byteLength, usage: USAGE.uniform });
    device.queue.writeBuffer(starts, 0, table);

    let end = 0;
    const groups = this.#dispatches.map(({ pages }, i) => {
      const size = 4 * blocks[i].length;
      const resources = [
        { buffer: starts, offset: (end += size) - size, size },
        ...pages.map((page) => ({ buffer: buffers[page] })),
      ];
      return device.createBindGroup({
        layout: this.#pipelines[i].getBindGroupLayout(0),
        entries: resources.map((resource, binding) => ({ binding, resource })),
      });
    });
    this.#bound = { buffers, starts, groups };
  }
}

function dispatchFor(step: GpuStep, addressOf: (node: Node) => Address): Dispatch {
  const views = [...step.reads, ...step.writes];
  const pages = [...new Set(views.map(({ node }) => addressOf(node).page))];
  const accesses = views.map(({ shape, strides, node }): Access => {
    const binding = pages.indexOf(addressOf(node).page);
    return { shape, strides, offset: 0, dtype: node.dtype, binding };
  });
  const starts = views.map(
    ({ node, offset }) =>
      addressOf(node).offset / ARRAY_TYPES[node.dtype].BYTES_PER_ELEMENT + offset,
  );
  if (step.kind === "gather") moveBytesAsWords(accesses, starts);
  return { ...kernelFor(step, accesses), pages, starts, work: workOf(step) };
}

/** Writing single bytes takes atomics, which rows of whole words, such as most images, can avoid. */
function moveBytesAsWords(accesses: Access[], starts: number[]): void {
  const { dtype, shape } = accesses[0];
  if (dtype !== "uint8" || [shape[1], starts[0], starts[2]].some((bytes) => bytes % 4)) return;
  for (const i of [0, 2]) {
    const words = accesses[i].shape.with(1, shape[1] / 4);
    accesses[i] = { ...accesses[i], dtype: "int32", shape: words };
    starts[i] /= 4;
  }
}

function kernelFor(step: GpuStep, accesses: readonly Access[]): Kernel {
  switch (step.kind) {
    case "loop":
      return loopKernel(step, accesses, step.parts);
    case "matmul":
      return matmulKernel(accesses, step.parts);
    case "gather":
      return gatherKernel(accesses);
    case "scatter":
      return scatterKernel(accesses);
  }
}
