import { BaseModel } from "../../model/base-model.js";
import type { EnvLike } from "../../model/model-env.js";
import type { ActorOptions } from "../actor-algorithm.js";
import type { RemoteActors } from "../transport.js";
import type { ActorEnvSource } from "./actor-env-source.js";
import type { ActorTraining } from "./actor-training.js";

/** A model whose envs run in its own workers, each at its own pace. They last until `dispose`. */
export abstract class ActorModel<
  Options extends ActorOptions = ActorOptions,
  Given = Record<string, unknown>,
> extends BaseModel<Options, Given, ActorEnvSource | EnvLike> {
  static readonly takesEnvSource = true;

  /** What happened to the last 100 workers that were lost and replaced. */
  get workerFaults(): string[] {
    return [...this.#training.faults];
  }

  /** Sets the actors beside this machine's. After a change, the next `learn` starts all anew. */
  protected setRemoteActors(remote: RemoteActors | undefined): void {
    this.#training.remote = remote;
  }

  get #training(): ActorTraining<Options> {
    return this.internals.training as ActorTraining<Options>;
  }
}
