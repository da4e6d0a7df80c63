import { Batch, andThen, findNonFinite, type Serializable } from "../../../core/index.js";
import type { Awaitable } from "../../../vec-env/env.js";
import { hasOutcome, type VecInfo, type VecStepResult } from "../../../vec-env/vec-env.js";
import { givenStep } from "../../../vec-env/wrappers/vec/normalized-view.js";
import { TERMINATED, TRUNCATED, type Entry } from "../../buffers/replay/transition-ring.js";
import type { SavedState } from "../../storage/saved-state.js";
import { observationError } from "../../training/divergence.js";
import type { Collector } from "../data-source.js";
import type { OffPolicySetup } from "./experience.js";
import type { Explorer } from "./explorer.js";
import { HeldSteps } from "./held-steps.js";

/** Steps of each env, or episodes of all envs together, between updates. */
export type TrainFreq = number | readonly [number, "step" | "episode"];

type Setup = OffPolicySetup<{ readonly trainFreq: TrainFreq }>;

export function splitTrainFreq(trainFreq: TrainFreq): readonly [number, "step" | "episode"] {
  return typeof trainFreq === "number" ? [trainFreq, "step"] : trainFreq;
}

/** Explores, and puts what happens in the replay buffer. Each env is a stream of it. */
export class ReplayCollector implements Collector {
  /** The transitions of the rollout that was last finished. */
  finishedTransitions = 0;
  readonly #setup: Setup;
  readonly #explorer: Explorer;
  readonly #entry: Entry;
  readonly #due: number;
  readonly #countsEpisodes: boolean;
  readonly #held: HeldSteps | undefined;
  #observations: Batch;
  /** Those of this rollout that many agents have added. */
  #transitions = 0;
  #steps = 0;
  #episodes = 0;

  constructor(setup: Setup, explorer: Explorer) {
    const [due, unit] = splitTrainFreq(setup.options().trainFreq);
    const none = new Batch(setup.policy.observationSpace, 0);
    const batches = { observations: none, nextObservations: none, actions: none };
    this.#setup = setup;
    this.#explorer = explorer;
    this.#entry = { ...batches, row: 0, nextRow: 0, reward: 0, flags: 0 };
    this.#observations = none;
    if (setup.manyAgents) {
      const { observationSpace, actionSpace } = setup.experience.replay.ring.layout;
      this.#held = new HeldSteps(observationSpace, actionSpace, setup.nEnvs, setup.masked);
    }
    this.#due = due;
    this.#countsEpisodes = unit === "episode";
  }

  get hasBegun(): boolean {
    return this.#steps > 0;
  }

  get isFull(): boolean {
    return (this.#countsEpisodes ? this.#episodes : this.#steps) >= this.#due;
  }

  observe(observations: Batch): void {
    this.#observations = observations;
  }

  cutEpisodes(): void {
    const { ring } = this.#setup.experience.replay;
    for (const stream of ring.streams) if (stream >= 0) ring.cut(stream);
    for (let env = 0; env < this.#setup.nEnvs; env++) this.#explorer.endEpisode(env);
  }

  act(): Awaitable<Batch> {
    const observations = this.#observations;
    return andThen(this.#explorer.act(observations, observations.actionMasks), this.#keepActions);
  }

  store(result: VecStepResult): void {
    const { observations, rewards, dones, terminated, truncated, infos } = givenStep(result);
    const { experience } = this.#setup;
    const { ring } = experience.replay;
    const entry = this.#entry;
    const rawRewards = experience.rawRewards(rewards);
    try {
      for (let env = 0; env < dones.length; env++) {
        if (this.#held && !hasOutcome(result, env)) continue;
        if (this.#held) this.#transitions++;
        entry.row = env;
        entry.nextRow = dones[env] ? 0 : env;
        entry.nextObservations = dones[env]
          ? terminalOf(infos[env], observations, env)
          : observations;
        entry.reward = rawRewards[env];
        entry.flags = (terminated[env] ? TERMINATED : 0) | (truncated[env] ? TRUNCATED : 0);
        // The step in which a worker failed never happened.
        if (infos[env].workerFault === undefined) ring.add(env, entry);
        else ring.cut(env);
        if (!dones[env]) continue;
        this.#episodes++;
        this.#explorer.endEpisode(env);
      }
    } catch (error) {
      // The envs have moved on from the last step that is stored for some of them.
      this.cutEpisodes();
      throw error;
    }
    this.#steps++;
    this.#observations = result.observations;
  }

  finish(): void {
    this.finishedTransitions = this.#held ? this.#transitions : this.#steps * this.#setup.nEnvs;
    this.#transitions = this.#steps = this.#episodes = 0;
    this.#explorer.renewNoise();
  }

  getState(): Serializable {
    const agents = this.#held && { held: this.#held.getState(), transitions: this.#transitions };
    const explorer = this.#explorer.getState();
    return { steps: this.#steps, episodes: this.#episodes, explorer, ...agents };
  }

  setState(saved: SavedState): void {
    this.#steps = saved.count("steps");
    this.#episodes = saved.count("episodes");
    this.#explorer.setState(saved.part("explorer"));
    if (!this.#held || !saved.has("held")) return;
    this.#held.setState(saved.part("held"));
    this.#transitions = saved.count("transitions");
  }

  readonly #keepActions = (actions: Batch): Batch => {
    this.#held?.hold(this.#observations, actions);
    this.#entry.observations = this.#held?.observations ?? this.#observations;
    this.#entry.actions = this.#held?.actions ?? actions;
    return actions;
  };
}

function terminalOf(info: VecInfo, { space }: Batch, envIndex: number): Batch {
  const terminal = Batch.from(space, [info.terminalObservation]);
  terminal.actionMasks = info.terminalActionMask;
  const bad = findNonFinite(terminal);
  if (bad) throw observationError(envIndex, bad.what, true);
  return terminal;
}
