import { BOOLEAN, COUNT, FRACTION, WHOLE, checkOptions } from "../../../core/options/index.js";
import { OptionError, SpaceError, andThen, inspect, isThenable } from "../../../core/index.js";
import { findMembers } from "../../stepping/env-members.js";
import type { Awaitable, Env, ResetOptions, ResetResult, StepResult } from "../../env.js";
import { EpisodicLife, FireReset, RandomControls, Score } from "./atari-rules.js";
import { ClipReward } from "./clip-reward.js";
import { EnvWrapper } from "./env-wrapper.js";
import { FrameSkip } from "./frame-skip.js";
import { WarpFrame } from "./warp-frame.js";

/** The options of `AtariWrapper`. */
export interface AtariWrapperOptions {
  /** The most idle frames at the start of a game. Defaults to 30. */
  noopMax?: number;
  /** Defaults to 4. */
  frameSkip?: number;
  /** Defaults to 84. */
  screenSize?: number;
  /** Ends an episode for the learner at each lost life, by `info.lives`. Defaults to true. */
  terminalOnLifeLoss?: boolean;
  /** Keeps only each reward's sign. Defaults to true. */
  clipReward?: boolean;
  /** The chance, each frame, that the previous action is played instead. Defaults to 0. */
  actionRepeatProbability?: number;
  /** Presses FIRE at the start. By default, if the game's `get_action_meanings()` has it. */
  fireOnReset?: boolean;
}

const RULES = {
  noopMax: WHOLE,
  frameSkip: COUNT,
  screenSize: COUNT,
  terminalOnLifeLoss: BOOLEAN,
  clipReward: BOOLEAN,
  actionRepeatProbability: FRACTION,
  fireOnReset: BOOLEAN,
};

/**
 * The usual Atari preprocessing (Mnih et al. 2015), for a game that skips no frames itself.
 * Episode statistics are of whole games, with their real scores.
 */
export class AtariWrapper extends EnvWrapper<Uint8Array, number> {
  readonly #score: Score;
  #mustCheckSkip: boolean;

  constructor(env: Env, options: AtariWrapperOptions = {}) {
    const score = new Score(env);
    super(preprocess(score, options));
    this.#score = score;
    this.#mustCheckSkip = options.frameSkip !== 1;
  }

  override reset(options?: ResetOptions): Awaitable<ResetResult<Uint8Array>> {
    if (!this.#mustCheckSkip) return super.reset(options);
    return andThen(ownFrameSkip(this.env), (skip) => {
      if (skip !== 1) {
        throw new OptionError(
          `The game skips ${inspect(skip)} frames itself, and AtariWrapper would skip on top of ` +
            `that. Pass envOptions: { frameskip: 1 }, or give the wrapper { frameSkip: 1 }.`,
        );
      }
      this.#mustCheckSkip = false;
      return super.reset(options);
    });
  }

  override step(action: number): Awaitable<StepResult<Uint8Array>> {
    return andThen(super.step(action), (result) => ({ ...result, rawReward: this.#score.take() }));
  }
}

/** The Arcade Learning Environment's own frame skip; 1 for a game that has none. */
function ownFrameSkip(game: Env): Awaitable<unknown> {
  try {
    const skip = findMembers(game, "_frameskip").get("_frameskip");
    return isThenable(skip) ? skip.catch(() => 1) : skip;
  } catch {
    return 1;
  }
}

function preprocess(game: Env, options: AtariWrapperOptions): Env {
  checkOptions("AtariWrapper", options, RULES);
  const { noopMax = 30, frameSkip = 4, screenSize = 84, actionRepeatProbability = 0 } = options;
  const { terminalOnLifeLoss = true, clipReward = true, fireOnReset } = options;

  let env: Env = new RandomControls(game, noopMax, actionRepeatProbability);
  if (env.actionSpace.type !== "Discrete") {
    throw new SpaceError(
      `AtariWrapper was given the action space ${env.actionSpace.toString()} but needs a Discrete one.`,
    );
  }
  env = new FrameSkip(env, { skip: frameSkip, maxPool: true });
  if (terminalOnLifeLoss) env = new EpisodicLife(env);
  env = new FireReset(env, fireOnReset);
  env = new WarpFrame(env, { width: screenSize, height: screenSize });
  return clipReward ? new ClipReward(env, { sign: true }) : env;
}
