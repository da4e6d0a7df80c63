import type { UpdateMetrics } from "../../../callbacks/events.js";
import { Batch } from "../../../core/batch.js";
import { UsageError } from "../../../core/errors.js";
import { Random } from "../../../core/random.js";
import type { Serializable } from "../../../core/serializable.js";
import type { SpaceValue } from "../../../core/spaces/index.js";
import { checkKnownOptions, checkNoneMissing } from "../../../core/options/index.js";
import { missingMask, type ActionMask } from "../../../core/acting/action-masks.js";
import { checkTransitionKeys } from "../../buffers/replay/given-transition.js";
import type { Transition } from "../../buffers/replay/given-transition.js";
import { ReplayBuffer } from "../../buffers/replay/replay-buffer.js";
import { Replay } from "../../buffers/replay/replay.js";
import { withLearned } from "../../imitation/dataset/provenance.js";
import { checksumOf } from "../../imitation/dataset/steps.js";
import { checkIsDataset } from "../../imitation/expert-dataset.js";
import type { ExpertDataset } from "../../imitation/expert-dataset.js";
import {
  checkOfflineOptions,
  runOffline,
  storeTransitions,
} from "../../imitation/learn-offline.js";
import type { OfflineOptions, OfflineResult } from "../../imitation/learn-offline.js";
import { BaseModel } from "../../model/base-model.js";
import { SavedModel } from "../../model/saved-model.js";
import type { Experience, OffPolicySetup } from "./experience.js";
import { EnvRewards } from "./env-rewards.js";
import { ExploredObservation } from "./explored-observation.js";
import { HeadStart } from "./head-start.js";
import type { OffPolicyOptions } from "./options.js";
import { OwnExplorer } from "./own-explorer.js";
import type { FeedSetup } from "../data-source.js";
import { explorationRateOf } from "../epsilon.js";
import type { ReplayFeed } from "./replay-feed.js";

/** The options of `model.explore`. */
export interface ExploreOptions {
  /** Defaults to a Batch's own `actionMasks`. */
  actionMask?: ActionMask;
}

const NO_OPTIONS = {};

/** A model that learns from a replay buffer, in `learn` or in a loop of the user's own. */
export abstract class OffPolicyModel<
  Options extends OffPolicyOptions = OffPolicyOptions,
  Given = Record<string, unknown>,
> extends BaseModel<Options, Given> {
  readonly #experience: Experience;
  readonly #replayBuffer: ReplayBuffer;
  readonly #explorer: OwnExplorer;
  #explored: ExploredObservation | undefined;
  #rewards: EnvRewards | undefined;
  /** The options under which a loop without a budget was last found to be possible. */
  #checked: Options | undefined;

  constructor(...[policy, env, options]: ConstructorParameters<typeof BaseModel<Options, Given>>) {
    super(policy, env, options);
    const { parts, training } = this.internals;
    const saved = (key: string): Serializable =>
      policy instanceof SavedModel ? (policy.state.raw(key) as Serializable) : undefined;
    const owner = {
      actionSpace: this.actionSpace,
      preprocessing: () => parts.preprocessing,
      capacity: () => parts.options.bufferSize,
      lastStep: () => (this.getEnv() ? this.#envRewards().lastStep : undefined),
    };
    const { progress } = training;
    const replay = new Replay(owner, saved("replayBuffer"));
    const experience: Experience = {
      replay,
      headStart: new HeadStart(parts.store, replay),
      rawRewards: (rewards) => this.#envRewards().raw(rewards),
      computeReward: (achieved, desired) => this.#envRewards().compute(achieved, desired),
    };
    if (policy instanceof SavedModel && policy.state.has("replayStatistics")) {
      experience.replay.statistics.setState(policy.state.part("replayStatistics"));
    }
    if (policy instanceof SavedModel && policy.state.has("headStart")) {
      experience.headStart.setState(policy.state.part("headStart"));
    }
    this.#experience = experience;
    this.#replayBuffer = new ReplayBuffer(experience.replay, new Random(this.seed, "sample"));
    this.#explorer = new OwnExplorer(
      {
        policy: parts.policy,
        progress,
        store: parts.store,
        experience,
        random: parts.random.get("explore"),
        options: () => parts.options,
        explorationRate: explorationRateOf(() => parts.options, progress),
        createEngine: () => this.internals.engines.forActing(parts.options),
      },
      saved("ownExplorer"),
    );
  }

  override async learn(...given: Parameters<BaseModel<Options, Given>["learn"]>): Promise<this> {
    this.internals.phase.checkAlive("learn()");
    const { replay } = this.#experience;
    if (replay.statistics.learner) replay.statistics.catchUp(replay.ring);
    return super.learn(...given);
  }

  /** The transitions that the model learns from. */
  get replayBuffer(): ReplayBuffer {
    this.internals.phase.checkAlive("replayBuffer");
    return this.#replayBuffer;
  }

  /**
   * Chooses an action as `learn` would: at random until `learningStarts`, and then with ε or noise.
   * It keeps any recurrent state itself, until `remember` is told that the episode has ended.
   */
  explore(observations: Batch, options?: ExploreOptions): Batch;
  explore(observation: unknown, options?: ExploreOptions): SpaceValue;
  explore(given: unknown, options: ExploreOptions = NO_OPTIONS): Batch | SpaceValue {
    const { parts, training } = this.internals;
    this.#checkReady("explore()");
    checkKnownOptions("explore", options, ["actionMask"]);
    const mask = options.actionMask ?? (given instanceof Batch ? given.actionMasks : undefined);
    if (mask === undefined && training.usesMasks) {
      throw missingMask("explore(observation, { actionMask })");
    }
    const actions = this.#explorer.act(parts.preprocessing.apply(given), mask);
    (this.#explored ??= new ExploredObservation(parts.preprocessing.inputSpace)).note(given);
    return actions;
  }

  /** Stores a transition and counts a timestep, which moves schedules and target networks on. */
  remember(transition: Transition): void {
    const { progress } = this.internals.training;
    checkTransitionKeys(transition);
    const { envIndex = 0 } = transition;
    this.#explorer.follow(transition);
    const observation = this.#explored?.restore(transition.observation) ?? transition.observation;
    this.replayBuffer.add(
      observation === transition.observation ? transition : { ...transition, observation },
    );
    progress.timesteps++;
    if (!transition.terminated && !transition.truncated) return;
    progress.episodes++;
    this.#explorer.endEpisode(envIndex);
  }

  /**
   * Takes one gradient step, and moves the target networks if they are due. Until `learningStarts`
   * transitions have been stored, it does nothing and gives undefined.
   */
  async trainStep(): Promise<UpdateMetrics | undefined> {
    const { parts, training, phase } = this.internals;
    this.#checkReady("trainStep()");
    checkNoneMissing(parts.missingFunctions);
    const { ring, statistics } = this.#experience.replay;
    if (ring.size === 0 || ring.added < parts.options.learningStarts) return undefined;
    statistics.catchUp(ring);
    const nEnvs = this.getEnv()?.numEnvs;
    return phase.during("trainStep()", () =>
      training.withTrainer(nEnvs, ring.hasMasks, async ({ learner }) => {
        (learner.feed as ReplayFeed).plannedSteps = 1;
        return { ...(await learner.update()) };
      }),
    );
  }

  override dispose(): void {
    super.dispose();
    this.#explorer.dispose();
    this.#experience.replay.dispose();
  }

  protected override extendSetup(
    setup: FeedSetup,
  ): OffPolicySetup<ReturnType<FeedSetup["options"]>> {
    return { ...setup, experience: this.#experience };
  }

  protected override noteCloning(): void {
    // A Q network is its own critic, so there is no actor to keep apart from it.
    if ("criticWarmup" in this.options) this.#beginHeadStart();
  }

  protected override async trainOffline(
    dataset: ExpertDataset,
    options: OfflineOptions,
  ): Promise<OfflineResult> {
    const { internals } = this;
    const { parts, training } = internals;
    const { replay, headStart } = this.#experience;
    checkIsDataset("learnOffline", dataset);
    checkOfflineOptions(options);
    checkNoneMissing(parts.missingFunctions);
    options.signal?.throwIfAborted();

    const { ring } = replay;
    const checksum = checksumOf(dataset.steps);
    // A second call, or a loaded run, goes on with the copy that the buffer has.
    if (replay.logged?.checksum !== checksum || replay.logged.until !== ring.added) {
      const from = ring.added;
      await storeTransitions(parts, this.#replayBuffer, dataset);
      replay.logged = { checksum, from, until: ring.added };
    }
    replay.statistics.catchUp(replay.ring);
    internals.provenance = withLearned(internals.provenance, dataset.steps.provenance);
    this.#beginHeadStart();
    headStart.isOffline = true;
    const nEnvs = this.getEnv()?.numEnvs;
    try {
      return await runOffline(
        (work) => training.withTrainer(nEnvs, replay.ring.hasMasks, ({ learner }) => work(learner)),
        options,
      );
    } finally {
      headStart.isOffline = false;
      training.invalidate();
    }
  }

  protected override ownState(withReplayBuffer: boolean): Record<string, Serializable> {
    const { replay, headStart } = this.#experience;
    return {
      ...(headStart.exists && { headStart: headStart.getState(withReplayBuffer) }),
      replayBuffer: withReplayBuffer ? replay.getState() : undefined,
      replayStatistics: withReplayBuffer ? replay.statistics.getState() : undefined,
      ownExplorer: this.#explorer.getState(),
    };
  }

  #beginHeadStart(): void {
    const { parts, training } = this.internals;
    this.#experience.headStart.begin(parts, this.numTimesteps === 0);
    training.invalidate();
  }

  #checkReady(call: string): void {
    const { parts, phase, schedules } = this.internals;
    phase.checkAlive(call);
    if (this.#checked === parts.options) return;
    schedules.checkOwnLoop();
    this.#checked = parts.options;
  }

  #envRewards(): EnvRewards {
    const env = this.getEnv();
    if (!env) {
      throw new UsageError(
        "Hindsight replay asks the env for rewards, but this model has none. Call setEnv(env).",
      );
    }
    return this.#rewards?.env === env ? this.#rewards : (this.#rewards = new EnvRewards(env));
  }
}
