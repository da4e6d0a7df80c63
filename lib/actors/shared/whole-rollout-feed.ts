import { RolloutBuffer } from "../../buffers/rollout-buffer.js";
import { SingleBatchFeed, type FeedSetup } from "../../data/data-source.js";
import { readRollout, type RolloutBatch } from "../../data/rollout/rollout.js";
import type { ActorOptions } from "../options.js";

/** A worker's rollout as one batch. The main thread has one too, to learn what the workers will report. */
export class WholeRolloutFeed extends SingleBatchFeed<RolloutBatch> {
  static open({
    engine,
    policy,
    nEnvs,
    masked,
    options,
  }: FeedSetup<ActorOptions>): WholeRolloutFeed {
    return new WholeRolloutFeed(
      new RolloutBuffer(engine, policy, { nSteps: options().nSteps, nEnvs, masked }),
    );
  }

  constructor(buffer: RolloutBuffer) {
    super(
      (access) => readRollout(access, buffer),
      () => buffer.evidence,
    );
  }
}
