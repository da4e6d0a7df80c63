import { fileURLToPath } from "../../../host/node.js";
import { spaceFromJson, type Space, type SpaceJson } from "../../../core/spaces/index.js";
import { FOREIGN, type Members } from "../../stepping/env-members.js";
import type { Env, Frame, ModuleSource, ResetOptions, ResetResult, StepResult } from "../../env.js";
import { PythonProcess } from "./python-process.js";

interface Description {
  observationSpace: SpaceJson;
  actionSpace: SpaceJson;
  hasMask: boolean;
}

/** Starts Python processes as they are needed, and deals envs out among them. */
export class PythonPool {
  readonly #size: number;
  readonly #processes: PythonProcess[] = [];
  #opened = 0;

  constructor(size: number) {
    this.#size = size;
  }

  /** Makes the env of a `gym:` id or a Python module, with `options` as keyword arguments. */
  async open(source: string | ModuleSource, options: unknown): Promise<GymEnv> {
    const key = this.#opened++;
    const python = (this.#processes[key % this.#size] ??= new PythonProcess());
    const target =
      typeof source === "string"
        ? { id: source.slice("gym:".length) }
        : { path: fileURLToPath(source.module), export: source.export };
    try {
      return new GymEnv(
        python,
        key,
        (await python.call(key, "open", target, options)) as Description,
      );
    } catch (error) {
      await python.close(key).catch(() => {});
      throw error;
    }
  }
}

/** A Gymnasium env, seen from Node as an ordinary async one. */
class GymEnv implements Env {
  readonly observationSpace: Space;
  readonly actionSpace: Space;
  readonly actionMask: (() => ArrayLike<number>) | undefined;
  readonly #python: PythonProcess;
  readonly #key: number;
  #mask: ArrayLike<number> = [];

  readonly [FOREIGN]: Members = {
    get: (name) => this.#python.call(this.#key, "get", name),
    set: (name, value) => this.#python.call(this.#key, "set", name, value),
    call: (name, args) => this.#python.call(this.#key, "call", name, args),
  };

  constructor(python: PythonProcess, key: number, description: Description) {
    this.#python = python;
    this.#key = key;
    this.observationSpace = spaceFromJson(description.observationSpace);
    this.actionSpace = spaceFromJson(description.actionSpace);
    if (description.hasMask) this.actionMask = () => this.#mask;
  }

  reset({ seed, options }: ResetOptions = {}): Promise<ResetResult> {
    return this.#move("reset", { seed, options });
  }

  step(action: unknown): Promise<StepResult> {
    return this.#move("step", action);
  }

  async render(): Promise<Frame | undefined> {
    return ((await this.#python.call(this.#key, "render")) as Frame | null) ?? undefined;
  }

  close(): Promise<void> {
    return this.#python.close(this.#key);
  }

  async #move(command: string, argument: unknown): Promise<StepResult> {
    const answer = await this.#python.call(this.#key, command, argument);
    const { mask, ...result } = answer as StepResult & { mask: ArrayLike<number> };
    this.#mask = mask;
    return result;
  }
}
