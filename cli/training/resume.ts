import { listCheckpoints } from "../../callbacks/index.js";
import { CheckpointError } from "../../core/errors.js";
import { isRecord } from "../../core/serializable.js";
import type { BaseModel } from "../../lib/model/base-model.js";
import { restoreModel, type ModelClass } from "../../lib/model/loading.js";
import { SavedModel } from "../../lib/model/saved-model.js";
import { readCheckpoint } from "../../lib/storage/index.js";
import { warn } from "../output.js";
import { CHECKPOINT_PREFIX, WEIGHTS_PREFIX } from "./checkpoints.js";
import type { RunFolder } from "./run-folder.js";

/** What resuming reads or changes of a checkpoint. */
interface Tree {
  replayBuffer?: unknown;
  training?: {
    trainer?: { replay?: unknown };
    envs?: { state?: unknown };
  };
}

interface Loaded {
  path: string;
  model: BaseModel;
  tree: Tree;
}

/** Picks up a run from its folder. As a callback, it says if the run will differ from an unbroken one. */
export class Resumption {
  #latest: Loaded | undefined;
  /** Why the latest model's replay buffer is not its own, if it is not. */
  #bufferFault: string | undefined;
  #nDamaged = 0;

  /** `envsMoved` says that the envs' options differ from the saved ones only in where files lie. */
  constructor(
    readonly folder: RunFolder,
    readonly envsMoved = false,
  ) {}

  /** The model that has come furthest and loads. Undefined if the run ended before any save. */
  async load(Class: ModelClass, options: Record<string, unknown>): Promise<BaseModel | undefined> {
    const { folder } = this;
    const furthest = async (prefix: string, before?: Loaded): Promise<Loaded | undefined> => {
      for (const { path, timesteps } of await listCheckpoints(folder.file("checkpoints"), prefix)) {
        if (before && before.model.numTimesteps >= timesteps) break;
        const lender = prefix === WEIGHTS_PREFIX ? (before?.tree ?? {}) : undefined;
        const loaded = await this.#read(path, Class, options, lender);
        if (!loaded) continue;
        before?.model.dispose();
        return loaded;
      }
      return before;
    };

    const final = folder.has("model")
      ? await this.#read(folder.file("model"), Class, options)
      : undefined;
    const whole = await furthest(CHECKPOINT_PREFIX, final);
    const wholeStep = whole?.model.numTimesteps;
    const latest = await furthest(WEIGHTS_PREFIX, whole);
    if (!latest && this.#nDamaged > 0) {
      throw new CheckpointError(
        `None of the models in ${folder.path} can be loaded, so the run cannot go on. ` +
          `Restore one from a copy, or start a new run with another --out.`,
      );
    }
    this.#latest = latest;
    if (latest !== whole) {
      const buffer = wholeStep === undefined ? "starts empty" : `is that of step ${wholeStep}`;
      this.#bufferFault = `the replay buffer was too large to save so often. It ${buffer}`;
    }
    return latest?.model;
  }

  onTrainingStart(): void {
    if (!this.#latest) return;
    const { path, model } = this.#latest;
    const { takesEnvSource } = model.constructor as ModelClass;
    const why =
      this.#bufferFault ?? (takesEnvSource ? "its envs are in workers" : model.lostEpisodes);
    // It holds the whole of the file.
    this.#latest = undefined;
    if (why) warn(`The resume from ${path} is not exact, since ${why}. New episodes start.`);
  }

  async #read(
    path: string,
    Class: ModelClass,
    options: Record<string, unknown>,
    lender?: Tree,
  ): Promise<Loaded | undefined> {
    try {
      const state = await readCheckpoint(path);
      const tree = (isRecord(state) ? state : {}) as Tree;
      if (lender) borrowBuffer(tree, lender);
      if (this.envsMoved) forgetOptions(tree.training?.envs?.state);
      return { path, tree, model: restoreModel(Class, new SavedModel(state), options) };
    } catch (error) {
      if (!(error instanceof CheckpointError)) throw error;
      this.#nDamaged++;
      warn(error.message);
      return undefined;
    }
  }
}

/** An older buffer is far better than none, but its episodes are not those that are running. */
function borrowBuffer(tree: Tree, lender: Tree): void {
  tree.replayBuffer = lender.replayBuffer;
  if (!tree.training?.trainer) return;
  tree.training.trainer.replay = lender.training?.trainer?.replay;
  tree.training.envs = undefined;
}

/** A VecEnv refuses the state of envs with other options, and a new path would count as such. */
function forgetOptions(state: unknown): void {
  if (!isRecord(state)) return;
  if ("kinds" in state) Object.assign(state, { options: undefined });
  else forgetOptions(state.inner);
}
