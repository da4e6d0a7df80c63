import { ARRAY_TYPES, sizeOf, type ArrayOf, type Shape } from "../../../core/arrays.js";
import { Engine, type Program, type ProgramBody, type Slot, type SlotDtype } from "../../engine.js";
import type { Node } from "../../graph/graph.js";
import { planMemory } from "../../passes/plan-memory.js";
import { schedule } from "../../passes/schedule.js";
import { trace } from "../../trace/trace.js";
import { Arena, type Address } from "./arena.js";
import { CommandQueue } from "./command-queue.js";
import { GpuProgram } from "./gpu-program.js";
import { splitSums } from "./split-sums.js";
import type { Code } from "./wgsl/shader.js";

/** Compiles each program to compute shaders. Slots stay on the device, and runs are queued. */
export class WebGpuEngine extends Engine {
  readonly name = "webgpu";
  readonly #device: GPUDevice;
  readonly #arena: Arena;
  readonly #queue: CommandQueue;
  readonly #addresses = new WeakMap<Slot, Address>();
  readonly #pipelines = new Map<Code, Promise<GPUComputePipeline>>();

  /** Takes over `device`. */
  constructor(device: GPUDevice) {
    super();
    this.#device = device;
    this.#arena = new Arena(device);
    this.#queue = new CommandQueue(device, this.#arena);
  }

  slot<Dtype extends SlotDtype = "float32">(shape: Shape, dtype = "float32" as Dtype): Slot<Dtype> {
    const address = this.#arena.allocate(sizeOf(shape) * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT);
    const data = new ARRAY_TYPES[dtype](sizeOf(shape)) as ArrayOf[Dtype];
    const bytes = new Uint8Array(data.buffer);
    const slot: Slot<Dtype> = {
      shape,
      dtype,
      data,
      upload: () => this.#queue.upload(bytes, address),
      download: () => this.#queue.download(bytes, address),
    };
    this.#addresses.set(slot, address);
    return slot;
  }

  dispose(): void {
    this.#queue.close();
  }

  protected prepare(body: ProgramBody): Program {
    const graph = trace(body, (slot) => this.#addresses.has(slot));
    const steps = splitSums(schedule(graph));
    const plan = planMemory(steps);
    const workspace = this.#arena.allocate(plan.bytes);

    const constants = new Map<Node, Slot>();
    const addressOf = (node: Node): Address => {
      if (node.kind === "slot") return this.#addresses.get(node.slot)!;
      if (node.kind !== "constant") {
        return { page: workspace.page, offset: workspace.offset + plan.offsets.get(node)! };
      }
      if (!constants.has(node)) constants.set(node, this.#constant(node.data));
      return this.#addresses.get(constants.get(node)!)!;
    };

    const program = new GpuProgram(this.#device, steps, addressOf);
    this.#queue.add(
      program,
      program.compile((code) => this.#pipelineFor(code)),
    );
    return { run: () => this.#queue.run(program) };
  }

  #constant(values: Float32Array): Slot {
    const slot = this.slot([values.length]);
    slot.data.set(values);
    slot.upload();
    return slot;
  }

  #pipelineFor(code: Code): Promise<GPUComputePipeline> {
    if (!this.#pipelines.has(code)) {
      const compute = { module: this.#device.createShaderModule({ code }), entryPoint: "main" };
      this.#pipelines.set(
        code,
        this.#device.createComputePipelineAsync({ layout: "auto", compute }),
      );
    }
    return this.#pipelines.get(code)!;
  }
}
