import type { LearnOptions } from "../../../callbacks/session.js";
import { isRecord } from "../../../core/serializable.js";
import type { VecEnv } from "../../../vec-env/vec-env.js";
import { BaseModel } from "../../model/base-model.js";
import type { EnvLike } from "../../model/model-env.js";
import type { ResumableTraining, TrainingSetup } from "../../training/resumable-training.js";
import type { ActorOptions, ActorSource } from "../options.js";
import type { RedisOptions, RemoteActors } from "../transport.js";
import { toActorEnvs, type ActorEnvSource } from "./actor-env-source.js";
import { ActorTraining } from "./actor-training.js";

/** A model whose envs run in its own workers, each at its own pace. They last until `dispose`. */
export abstract class ActorModel<
  Options extends ActorOptions = ActorOptions,
  Given = Record<string, unknown>,
> extends BaseModel<Options, Given, ActorEnvSource | EnvLike> {
  static override readonly takesEnvSource = true;

  /** Whether `learn` takes `redis`. Actors that train shared weights must be on this machine. */
  static get takesRemoteActors(): boolean {
    return !(this.definition.data as ActorSource).trainedBy;
  }

  /** What happened to the last 100 workers that were lost and replaced. */
  get workerFaults(): string[] {
    return [...(this.internals.training as ActorTraining).faults];
  }

  /** With `redis`, workers on other machines may join those of IMPALA on this one. */
  override async learn(timesteps?: number, options?: LearnOptions & RedisOptions): Promise<this> {
    const training = this.internals.training as ActorTraining;
    // Whatever else is given is passed on, to be refused there.
    if (training.trainedBy || !isRecord(options ?? {})) return super.learn(timesteps, options);
    const { redis, runName, ...others } = options ?? {};
    const isLocal = redis === undefined && runName === undefined;
    const remote = isLocal
      ? undefined
      : await import("../../../distributed/impala/redis-actors.js");
    this.setRemoteActors(remote?.actorsAt({ redis, runName }));
    return super.learn(timesteps, others);
  }

  /** Sets the actors beside this machine's. After a change, the next `learn` starts all anew. */
  protected setRemoteActors(remote: RemoteActors | undefined): void {
    (this.internals.training as ActorTraining).remote = remote;
  }

  protected override toTrainingEnv(given: unknown, options?: Options): VecEnv {
    return toActorEnvs(this.algorithm, given, options);
  }

  protected override createTraining(setup: TrainingSetup): ResumableTraining {
    return new ActorTraining(setup);
  }
}
