import { writeAtomically } from "../../host/files/atomic-write.js";
import { join, readFile, readdir, rm, rmdir } from "../../host/node.js";
import type { Model } from "../model.js";

/** A model as it was when an evaluation fell due. */
export interface ModelCopy {
  readonly timesteps: number;
  readonly bytes: Uint8Array;
}

/**
 * The copies that background evaluations have yet to play, so that a stop or a crash loses none.
 * They are kept in files too if there is a folder. Trouble with those must not end a run.
 */
export class UnfinishedEvaluations {
  /** Set as each `learn` begins. */
  folder: string | undefined;
  /** By file name, which has the model's seed to tell runs apart. */
  readonly #copies = new Map<string, Uint8Array>();

  async add(model: Model, { timesteps, bytes }: ModelCopy): Promise<void> {
    const name = nameOf(model, timesteps);
    this.#copies.set(name, bytes);
    if (this.folder) await writeAtomically(join(this.folder, name), () => bytes).catch(() => {});
  }

  async remove(model: Model, timesteps: number): Promise<void> {
    const name = nameOf(model, timesteps);
    this.#copies.delete(name);
    if (this.folder) await rm(join(this.folder, name), { force: true }).catch(() => {});
  }

  /** Those that fell due after `evaluated` and up to the model's timestep, the earliest first. */
  async of(model: Model, evaluated: number): Promise<ModelCopy[]> {
    const onDisk = this.folder ? await readdir(this.folder).catch(() => []) : [];
    const copies: ModelCopy[] = [];
    for (const name of new Set([...this.#copies.keys(), ...onDisk])) {
      const timesteps = Number(/_(\d+)_steps/.exec(name)?.[1]);
      if (name !== nameOf(model, timesteps)) continue;
      // Later ones are overwritten as training reaches them again.
      if (timesteps <= evaluated || timesteps > model.numTimesteps) continue;
      copies.push({
        timesteps,
        bytes: this.#copies.get(name) ?? (await readFile(join(this.folder!, name))),
      });
    }
    return copies.sort((a, b) => a.timesteps - b.timesteps);
  }

  /** Removes the folder if nothing is left in it. */
  async tidy(): Promise<void> {
    if (this.folder) await rmdir(this.folder).catch(() => {});
  }
}

function nameOf({ seed }: Model, timesteps: number): string {
  return `seed_${seed}_${timesteps}_steps.zip`;
}
