import type { Engine, Slot, SlotAccess } from "../../compiler/engine.js";
import { tf } from "../../compiler/tf.js";
import type { Box } from "../../core/spaces/index.js";
import type { Weights } from "../../policies/parameters.js";
import type { Policy } from "../../policies/policy.js";
import { inTraining } from "../../policies/training-mode.js";
import type { Rows } from "../data/data-source.js";
import { differentiate } from "../optimizers/descent.js";
import type { Descent, LossResult, Pass } from "../optimizers/descent.js";
import type { ParameterSlot } from "../parameters/parameter-slot.js";
import { weightedMean } from "./row-weights.js";
import { moveTarget } from "./target-clock.js";

/** How a feed asks that the network which acts be kept near what it has learned from a dataset. */
export interface Anchoring {
  /** Before an update: whether the anchor must be dropped where the network now is. */
  takeMove(): boolean;
  /** The gradient steps that have been taken since it learned that. */
  steps(): number;
  /** For this many it stands still, and over as many again its learning rate and radius rise from 0. */
  warmup(): number;
}

/** Each step after the warm-up adds this to the share of the way that the anchor follows in a step. */
const LOOSENING = 2e-8;
/** Much probability must move before the likeliest choice is another, so it may move this many radii. */
const CHOICE_SLACK = 3;
/** In multiples of the loss's gradient. One far stronger would stall Adam for thousands of steps. */
const STRONGEST_PULL = 10;
const TINY = 1e-20;

/**
 * A trust region around a trailing copy of the actor, so
 * that the actor moves no faster than its critics can learn about its new actions. The pull back is
 * as strong as the loss's own gradient at the distance `anchorRadius`, whatever the loss's units.
 * The copy follows ever faster, so a long run is not held back.
 */
export class Anchor {
  /** The trailing parameters, which a checkpoint must keep. */
  readonly copy: Slot<"float32">;
  readonly #anchoring: Anchoring;
  readonly #policy: Policy;
  readonly #actor: ParameterSlot;
  readonly #pace: Slot<"float32">;
  readonly #follow: Slot<"float32">;

  constructor(engine: Engine, policy: Policy, actor: ParameterSlot, anchoring: Anchoring) {
    this.#anchoring = anchoring;
    this.#policy = policy;
    this.#actor = actor;
    this.copy = engine.slot(actor.slot.shape);
    this.#pace = engine.slot([]);
    this.#follow = engine.slot([]);
  }

  /** Puts the anchor where the actor is. */
  readonly drop = (): void => {
    this.copy.data.set(this.#actor.host);
    this.copy.upload();
  };

  /** Call before each update. */
  begin(): void {
    if (this.#anchoring.takeMove()) this.drop();
    const warmup = this.#anchoring.warmup();
    const since = Math.max(0, this.#anchoring.steps() - warmup);
    this.#pace.data[0] = since >= warmup ? 1 : since / warmup;
    this.#follow.data[0] = Math.min(1, since * LOOSENING);
    this.#pace.upload();
    this.#follow.upload();
  }

  /** Inside a program: the actor's pass with the pull added, and its share of the learning rate. */
  restrain<Result extends LossResult>(
    { read, write }: SlotAccess,
    descent: Descent,
    pass: Pass<Result>,
    batch: Rows,
    radius: tf.Tensor,
  ): { pass: Pass<Result>; pace: tf.Tensor } {
    const { parameters } = descent;
    const [copy, pace] = [read(this.copy), read(this.#pace)];
    const [{ result, gradient: pull }] = differentiate([descent], read, ([weights]) => {
      // As it plays: a batch norm uses its averages, and leaves them alone.
      const rows = inTraining({}, () => this.#distances(weights, parameters.unpack(copy), batch));
      return { loss: weightedMean(rows.result, batch.weights.sign()) };
    });
    const [own, back] = [pass.gradient, pull].map((x) => x.square().sum().add(TINY).sqrt());
    const stretch = result.loss.div(radius.mul(pace).square().add(TINY)).minimum(STRONGEST_PULL);
    const strength = stretch.mul(own).div(back);
    write(this.copy, moveTarget(copy, read(parameters.slot), read(this.#follow)));

    const isStill = pace.equal(0);
    const skip = pass.result.skip?.logicalOr(isStill) ?? isStill;
    const gradient = pass.gradient.add(pull.mul(strength));
    return { pass: { ...pass, gradient, result: { ...pass.result, skip } }, pace };
  }

  /** `[rows]`, squared: an action's change in half ranges, or the probability that has moved. */
  #distances(weights: Weights, anchor: Weights, { input }: Rows): tf.Tensor {
    const policy = this.#policy;
    if (policy.actionSpace.type === "Box") {
      const { low, high } = policy.actionSpace as Box;
      const halves = tf.tensor1d(Array.from(low, (least, i) => (high[i] - least) / 2 || 1));
      const [now, then] = [weights, anchor].map((each) => policy.act(each, input).actions);
      return now.sub(then).div(halves).square().mean(1);
    }
    const [now, then] = [weights, anchor].map(
      (each) => policy.choices!(each, input).distribution.describe().probabilities,
    );
    return now.sub(then).div(CHOICE_SLACK).square().sum(1).div(2);
  }
}
