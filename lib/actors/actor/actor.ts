import { OptionError, Random, SpaceError, copyInto, type Batch } from "../../../core/index.js";
import { DummyVecEnv } from "../../../vec-env/dummy-vec-env.js";
import { Pacer } from "../../../host/pacer.js";
import { buildEnvs, type EnvRecipe } from "../../../vec-env/sources/env-recipe.js";
import { TERMINATED, TRUNCATED } from "../../../vec-env/stepping/step-buffers.js";
import type { VecEnv, VecStepResult } from "../../../vec-env/vec-env.js";
import { givenStep, learningView } from "../../../vec-env/wrappers/vec/normalized-view.js";
import { RolloutBuffer } from "../../buffers/rollout-buffer.js";
import { createEngine, type EngineChoice } from "../../../compiler/create-engine.js";
import { fitEnv } from "../../model/model-env.js";
import { ParameterSlot } from "../../parameters/parameter-slot.js";
import { EnvLink } from "../../training/env-link.js";
import { startEpisodes } from "../../training/env-resuming.js";
import { RolloutCollector } from "../../data/rollout/rollout-collector.js";
import { RandomStreams } from "../../training/random-streams.js";
import type { Spec } from "../messages/spec.js";
import { FlatStatistics } from "../messages/statistics.js";
import { FIRST_ENV, UnrollFormat, VERSION } from "../messages/unroll.js";
import type { UnrollArrays, UnrollInfos } from "../messages/unroll.js";
import { WeightsFormat, type Weights } from "../messages/weights.js";
import type { ActorCode, ActorLink } from "../transport.js";
import { loadTransforms, type Transform } from "./transforms.js";
import { VecCopies } from "./vec-copies.js";
import type { TrainerSetup } from "../../data/data-source.js";
import { Progress } from "../../training/progress.js";
import type { ActorOptions } from "../options.js";

type Identity = Pick<ActorLink, "index" | "serial" | "signal">;

/** Some envs and a copy of the policy, which plays on them one rollout at a time. */
export class Actor {
  /** Without the model's normaliser and frame stack. */
  readonly envs: VecEnv;
  readonly setup: TrainerSetup<ActorOptions>;
  readonly parameters: ParameterSlot;
  readonly rollout: RolloutBuffer;
  readonly collector: RolloutCollector;
  readonly weightsFormat: WeightsFormat;
  /** What `pack` sends. */
  readonly unroll: UnrollArrays;
  readonly #spec: Spec;
  readonly #signal: AbortSignal;
  readonly #env: VecEnv;
  readonly #copies: VecCopies | undefined;
  readonly #statistics: FlatStatistics;
  readonly #format: UnrollFormat;
  readonly #bytes: Uint8Array;
  readonly #infos: UnrollInfos = new Map();
  readonly #link = new EnvLink();
  readonly #pacer = new Pacer();
  readonly #seed: number;
  #episodes = 0;

  static async open(spec: Spec, code: ActorCode, identity: Identity): Promise<Actor> {
    const count = spec.parts.options.envsPerWorker;
    const made = await buildEnvs(
      new Array<EnvRecipe>(count).fill(code.env),
      identity.index * count,
    );
    const envs = new DummyVecEnv(made.map((env) => () => env));
    try {
      checkMasks(typeof made[0].actionMask === "function", spec.masked);
      return new Actor(spec, identity, envs, await loadTransforms(code.augment, envs, spec.masked));
    } catch (error) {
      await envs.close().catch(() => {});
      throw error;
    }
  }

  private constructor(
    spec: Spec,
    identity: Identity,
    envs: VecEnv,
    transforms: readonly Transform[],
  ) {
    const { parts, masked, nMetrics } = spec;
    const { policy, store, options } = parts;
    if (transforms.length !== spec.copies) {
      throw new OptionError(
        `The learner takes ${spec.copies} transformed copies of each step, but this actor has ` +
          `${transforms.length} transforms. Give both the same augment.`,
      );
    }
    this.#copies = spec.copies > 0 ? new VecCopies(envs, transforms) : undefined;
    const { env, preprocessing } = fitEnv(this.#copies ?? envs, policy, parts.preprocessing);
    this.envs = envs;
    this.#env = learningView(env, preprocessing);
    this.#spec = spec;
    this.#signal = identity.signal;
    const stream = `actor ${identity.serial} from ${spec.firstTimestep}`;
    this.#seed = new Random(parts.random.seed, stream).integer(2 ** 30);
    this.#statistics = new FlatStatistics(preprocessing.normalizer);

    const [nSteps, width, nStatistics] = [options.nSteps, env.numEnvs, this.#statistics.size];
    const shape = { nSteps, nEnvs: envs.numEnvs, width, masked, nStatistics, nMetrics };
    this.#format = new UnrollFormat(policy, shape, parts.preprocessing);
    this.#bytes = new Uint8Array(this.#format.byteLength);
    this.unroll = this.#format.open(this.#bytes);
    this.unroll.header[FIRST_ENV] = identity.index * envs.numEnvs;
    this.weightsFormat = new WeightsFormat(store.values.length, nStatistics);

    // The workers are the parallelism, so each computes on one thread.
    const engine = createEngine(engineOf(parts), { threads: 1, blas: options.blas });
    const random = new RandomStreams(this.#seed);
    const known = { algorithm: parts.algorithm, engine, policy, store, random, masked };
    this.setup = { ...known, progress: new Progress(), nEnvs: width, options: () => options };
    this.parameters = new ParameterSlot(engine, store);
    this.parameters.load();
    this.rollout = new RolloutBuffer(engine, policy, { nSteps, nEnvs: width, masked });
    this.collector = new RolloutCollector(
      { ...this.setup, parameters: this.parameters },
      this.rollout,
    );
  }

  /** Whether it has played the episodes after which its envs are to be made anew. */
  get needsRecycling(): boolean {
    return this.#episodes >= (this.#spec.parts.options.recycleEpisodes ?? Infinity);
  }

  load({ version, statistics, parameters }: Weights): void {
    this.unroll.header[VERSION] = version[0];
    this.#statistics.read(statistics);
    copyInto(this.parameters.slot.data, parameters);
    this.parameters.slot.upload();
  }

  /** Fills the rollout and the unroll. Gives false if the actor was stopped first. */
  async collect(): Promise<boolean> {
    const { collector } = this;
    const env = this.#env;
    this.#statistics.write(this.unroll.statistics);
    this.#infos.clear();
    this.rollout.position = 0;
    if (!this.#link.isAt(env)) {
      const observations = await startEpisodes(env, this.#seed, undefined);
      this.#link.advance(env, observations);
      collector.observe(observations);
    }

    let result!: VecStepResult;
    while (!collector.isFull) {
      if (this.#signal.aborted) return false;
      // An actor's engine never queues its runs, so the collector gives no promises.
      const actions = collector.act() as Batch;
      if (this.#copies) this.#copyChoices(this.#copies);
      result = await env.step(actions);
      this.#link.advance(env, result.observations);
      this.#report(givenStep(result));
      void collector.store(result);
      const pause = this.#pacer.tick();
      if (pause) await pause;
    }
    this.#fillUnroll(result);
    return true;
  }

  pack(): Uint8Array {
    return this.#format.encode(this.#bytes, this.#infos);
  }

  async close(): Promise<void> {
    this.setup.engine.dispose();
    await this.envs.close();
  }

  #copyChoices(copies: VecCopies): void {
    const { slots, position, nSteps } = this.rollout;
    const [actions, logProbs] = [slots.actions, slots.oldLogProbs].map(({ data }) =>
      data.subarray((position * data.length) / nSteps),
    );
    copies.copyChoices(actions, logProbs);
  }

  #report({ observations, rewards, terminated, truncated, infos }: VecStepResult): void {
    const { envObservations, envRewards, flags } = this.unroll;
    const { position, nSteps } = this.rollout;
    for (let leaf = 0; leaf < envObservations.length; leaf++) {
      const [from, to] = [observations.columns[leaf], envObservations[leaf]];
      for (let i = 0, size = to.length / nSteps; i < size; i++) to[position * size + i] = from[i];
    }
    const count = this.envs.numEnvs;
    for (let env = 0, row = position * count; env < count; env++, row++) {
      envRewards[row] = rewards[env];
      flags[row] = (terminated[env] ? TERMINATED : 0) | (truncated[env] ? TRUNCATED : 0);
      if (infos[env].episode) this.#episodes++;
      if (!isEmpty(infos[env])) this.#infos.set(row, infos[env]);
    }
  }

  #fillUnroll({ observations, dones }: VecStepResult): void {
    const { rollout, unroll } = this;
    const { input, actions, oldLogProbs } = rollout.slots;
    rollout.inputs.list.forEach(({ data }, i) => {
      unroll.inputs[i].set(data);
      unroll.inputs[i].set(observations.columns[i] ?? observations.actionMasks, data.length);
    });
    if (input.memory) {
      unroll.state.set(input.memory.state.data);
      unroll.episodeStarts.set(input.memory.episodeStarts.data);
      unroll.episodeStarts.set(dones.map(Number), rollout.size);
    }
    unroll.actions.set(actions.data);
    unroll.logProbs.set(oldLogProbs.data);
    unroll.rewards.set(rollout.rewards);
    unroll.dones.set(rollout.dones);
    this.#statistics.since(unroll.statistics);
  }
}

/** The GPU is the learner's. Without it that engine is plain JavaScript, and so a last resort. */
function engineOf({ options: { engine }, custom }: Spec["parts"]): EngineChoice {
  return engine === "tfjs-node-gpu" && (!custom || custom.graph) ? "auto" : engine;
}

function checkMasks(hasMasks: boolean, needsMasks: boolean): void {
  if (hasMasks === needsMasks) return;
  throw new SpaceError(
    `This actor's env has ${hasMasks ? "an" : "no"} actionMask(), unlike the learner's. Give ` +
      `both the same env.`,
  );
}

function isEmpty(info: object): boolean {
  for (const key in info) if (key !== undefined) return false;
  return true;
}
