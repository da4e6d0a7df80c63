import type { Logger } from "../../callbacks/logging/logger.js";
import type { Actor } from "../../core/acting/passes.js";
import { Player, type Agent, type AgentOptions, type Playing } from "../../core/acting/player.js";
import { OptionError } from "../../core/index.js";
import { worldsOf } from "../../vec-env/multi-agent/multi-agent-vec-env.js";
import { VecOpponents, hasOpponent } from "../../vec-env/multi-agent/opponents.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import { Predictor } from "../acting/predictor.js";
import type { ModelInternals } from "../model/base-model.js";
import { ParameterStore } from "../parameters/parameter-store.js";
import { PastSelves } from "./past-selves.js";
import { Pool, type Snapshot } from "./pool.js";

/** A snapshot in the pool of a model that has trained with `selfPlay`. */
export interface PastSelf {
  /** The model's `numTimesteps` and rating at the time. */
  readonly timesteps: number;
  readonly elo: number;
  agent(options?: AgentOptions): Agent;
}

/** A model's pool, and the one network that plays all its snapshots in turn. */
export class SelfPlay {
  readonly pool: Pool;
  readonly #model: ModelInternals;
  #network: { store: ParameterStore; predictor: Predictor } | undefined;
  /** The snapshot whose weights it has, or the version of the model's. */
  #loaded: Snapshot | number | undefined;
  #view: VecOpponents | undefined;

  constructor(model: ModelInternals) {
    this.#model = model;
    this.pool = new Pool(model.parts);
  }

  /** `env` as the model learns in it. While that stays the same, so does the result. */
  around(env: VecEnv): VecEnv {
    const { parts, training } = this.#model;
    if (!parts.options.selfPlay) return env;
    if (this.#view?.venv === env) return this.#view;
    const setup = { parts, pool: this.pool, progress: training.progress, actorFor: this.#actorFor };
    return (this.#view = new VecOpponents(env, new PastSelves(setup, worldsOf(env)!)));
  }

  pastSelves(playing: Playing): PastSelf[] {
    const { random } = this.#model.parts;
    return this.pool.snapshots.map((snapshot) => {
      const { timesteps, elo, preprocessing } = snapshot;
      const actor = (): Actor => this.#actorFor(snapshot);
      const player = new Player({ ...playing, preprocessing: () => preprocessing, random, actor });
      return { timesteps, elo, agent: (options = {}) => player.agent(options) };
    });
  }

  readonly recordTo = (logger: Logger): void => {
    if (!this.#model.parts.options.selfPlay) return;
    logger.record("self_play/elo", this.pool.elo);
    logger.record("self_play/snapshots", this.pool.snapshots.length);
  };

  dispose(): void {
    this.#network?.predictor.dispose();
    this.#network = this.#loaded = undefined;
  }

  readonly #actorFor = (snapshot: Snapshot | undefined): Actor => {
    const { parts, engines, phase } = this.#model;
    if (!this.#network) {
      phase.checkAlive("act()");
      const store = new ParameterStore(parts.store.specs);
      const predictor = new Predictor(engines.forActing(parts.options), parts.policy, store);
      this.#network = { store, predictor };
    }
    const wanted = snapshot ?? parts.store.version;
    if (wanted !== this.#loaded)
      this.#network.store.replace(snapshot?.parameters ?? parts.store.values);
    this.#loaded = wanted;
    return this.#network.predictor;
  };
}

/** Refuses an env that has no teams to give away. */
export function checkSelfPlay(env: VecEnv): void {
  if (!worldsOf(env)) {
    throw new OptionError(
      "selfPlay needs a world of many agents, as from makeMultiAgentVecEnv, but the env has one. " +
        "Leave the option out.",
    );
  }
  if (hasOpponent(env))
    throw new OptionError(
      "selfPlay was given worlds that have an opponent. Leave one of them out.",
    );
}
