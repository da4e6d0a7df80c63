import { EnvError, Random, UsageError, andThen, inspect, messageOf } from "../../../core/index.js";
import type { RandomState, Serializable } from "../../../core/index.js";
import { findMembers } from "../../stepping/env-members.js";
import type { Awaitable, Env, Info, ResetOptions, ResetResult, StepResult } from "../../env.js";
import { EnvWrapper } from "./env-wrapper.js";
import { run, settled, type Routine } from "./routine.js";

const NOOP = 0;
const FIRE = 1;

/** Adds up the game's own rewards, also those of the steps that other wrappers take in a reset. */
export class Score extends EnvWrapper {
  #points = 0;

  /** The points since the last call. */
  take(): number {
    const points = this.#points;
    this.#points = 0;
    return points;
  }

  override reset(options?: ResetOptions): Awaitable<ResetResult> {
    this.#points = 0;
    return this.env.reset(options);
  }

  override step(action: unknown): Awaitable<StepResult> {
    return andThen(this.env.step(action), (result) => {
      this.#points += result.rawReward ?? result.reward;
      return result;
    });
  }

  protected override getOwnState(): Serializable {
    return this.#points;
  }

  protected override setOwnState(points: Serializable): void {
    this.#points = points as number;
  }
}

/** Starts each game after 1 to `noopMax` idle frames, and sometimes repeats the previous action. */
export class RandomControls extends EnvWrapper {
  readonly #noopMax: number;
  readonly #repeatProbability: number;
  #random = new Random();
  #action: unknown = NOOP;

  constructor(env: Env, noopMax: number, repeatProbability: number) {
    super(env);
    this.#noopMax = noopMax;
    this.#repeatProbability = repeatProbability;
  }

  override reset(options: ResetOptions = {}): Awaitable<ResetResult> {
    if (options.seed !== undefined) this.#random = new Random(options.seed, "atari");
    this.#action = NOOP;
    const count = this.#noopMax > 0 ? 1 + this.#random.integer(this.#noopMax) : 0;
    return run(resetAndPlay(this.env, options, new Array<number>(count).fill(NOOP)));
  }

  override step(action: unknown): Awaitable<StepResult> {
    if (this.#random.uniform() >= this.#repeatProbability) this.#action = action;
    return this.env.step(this.#action);
  }

  protected override getOwnState(): Serializable {
    return { random: this.#random.getState(), action: this.#action as number };
  }

  protected override setOwnState(state: Serializable): void {
    const { random, action } = (state ?? {}) as { random: RandomState; action: number };
    this.#random.setState(random);
    this.#action = action;
  }
}

/** Ends the agent's episode at each lost life, but restarts the game only when it is over. */
export class EpisodicLife extends EnvWrapper {
  #lives = 0;
  #hasLostLife = false;

  override reset(options: ResetOptions = {}): Awaitable<ResetResult> {
    const goesOn = this.#hasLostLife && options.seed === undefined && !options.options;
    this.#hasLostLife = false;
    const start = goesOn ? run(play(this.env, options, NOOP)) : this.env.reset(options);
    return andThen(start, (result) => {
      this.#lives = Number((result.info as Info | undefined)?.lives ?? 0);
      return result;
    });
  }

  override step(action: unknown): Awaitable<StepResult> {
    return andThen(this.env.step(action), (result) => {
      const lives = (result.info as Info | undefined)?.lives;
      if (typeof lives !== "number") {
        throw new EnvError(
          `AtariWrapper needs info.lives, but the info is ${inspect(result.info)}. ` +
            `For a game without lives, pass { terminalOnLifeLoss: false }.`,
        );
      }
      // Some games run on for a few frames with no lives left; they end by themselves.
      this.#hasLostLife =
        lives > 0 && lives < this.#lives && !result.terminated && !result.truncated;
      this.#lives = lives;
      return this.#hasLostLife ? { ...result, terminated: true, episodeContinues: true } : result;
    });
  }

  protected override getOwnState(): Serializable {
    return { lives: this.#lives, hasLostLife: this.#hasLostLife };
  }

  protected override setOwnState(state: Serializable): void {
    const { lives, hasLostLife } = (state ?? {}) as { lives: number; hasLostLife: boolean };
    this.#lives = lives;
    this.#hasLostLife = hasLostLife;
  }
}

/** Presses FIRE at the start, in games that wait for it. */
export class FireReset extends EnvWrapper {
  #fires: boolean | undefined;

  /** With `fires` undefined, the game is asked whether its action 1 is FIRE. */
  constructor(env: Env, fires: boolean | undefined) {
    super(env);
    this.#fires = fires;
  }

  override reset(options: ResetOptions = {}): Awaitable<ResetResult> {
    return run(this.#start(options));
  }

  *#start(options: ResetOptions): Routine<ResetResult> {
    this.#fires ??= (yield* settled(this.#actionMeanings()))[FIRE] === "FIRE";
    // Some games start only on the action after FIRE.
    return yield* resetAndPlay(this.env, options, this.#fires ? [FIRE, FIRE + 1] : []);
  }

  #actionMeanings(): Awaitable<string[]> {
    const name = "get_action_meanings";
    try {
      return findMembers(this.env, name).call(name, []) as Awaitable<string[]>;
    } catch (error) {
      throw new UsageError(
        `AtariWrapper cannot ask whether the game waits for FIRE, so pass { fireOnReset: true } ` +
          `or false. ${messageOf(error)}`,
      );
    }
  }
}

function* resetAndPlay(env: Env, options: ResetOptions, actions: number[]): Routine<ResetResult> {
  let start = yield* settled(env.reset(options));
  for (const action of actions) start = yield* play(env, options, action);
  return start;
}

/** One step before the agent takes over. Should it end the episode, a new one begins. */
function* play(env: Env, { options }: ResetOptions, action: number): Routine<ResetResult> {
  const { observation, info, terminated, truncated } = yield* settled(env.step(action));
  if (!terminated && !truncated) return { observation, info };
  return yield* settled(env.reset(options ? { options } : {}));
}
