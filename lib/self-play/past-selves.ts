import { NoiseSource } from "../../core/acting/noise-source.js";
import { chooseActions, type Actor } from "../../core/acting/passes.js";
import { Batch, UsageError, copyRow, isList, selectRows } from "../../core/index.js";
import type { Random, Serializable } from "../../core/index.js";
import type { MultiAgentVecEnv } from "../../vec-env/multi-agent/multi-agent-vec-env.js";
import type { Rivals } from "../../vec-env/multi-agent/opponents.js";
import type { ModelParts } from "../model/model-parts.js";
import { selfPlaySettings } from "./options.js";
import type { Pool, Snapshot } from "./pool.js";

export interface PastSelvesSetup {
  readonly parts: ModelParts;
  readonly pool: Pool;
  readonly progress: { readonly timesteps: number };
  /** The network's programs, with a snapshot's weights or else the latest. */
  actorFor(snapshot: Snapshot | undefined): Actor;
}

/** In place of a snapshot's index: the model as it is now. */
const LATEST = -1;

type State = { opponents: Int32Array; featured: number; draws: number; memory: Float32Array };

/** Plays the other teams with a model's snapshots, in one batch for each. */
export class PastSelves implements Rivals {
  readonly #setup: PastSelvesSetup;
  readonly #maxAgents: number;
  readonly #random: Random;
  readonly #noise: NoiseSource;
  readonly #actions: Batch;
  readonly #memory: Float32Array;
  /** By world. */
  readonly #opponents: Int32Array;
  /** Games that begin at about the same time share a snapshot, so that batches stay large. */
  #featured = 0;
  #draws = 0;

  constructor(setup: PastSelvesSetup, { numEnvs, numWorlds, maxAgents }: MultiAgentVecEnv) {
    const { policy, random } = setup.parts;
    this.#setup = setup;
    this.#maxAgents = maxAgents;
    this.#random = random.get("self-play");
    this.#noise = new NoiseSource(policy.noise, this.#random);
    this.#actions = new Batch(policy.actionSpace, numEnvs);
    this.#memory = new Float32Array(numEnvs * policy.stateSize);
    this.#opponents = new Int32Array(numWorlds).fill(LATEST);
  }

  readonly move = (observations: Batch): Batch => {
    const { pool, progress } = this.#setup;
    // All change at once, since indices have, and since a world may never end its game.
    if (pool.refresh(progress.timesteps)) {
      this.#draws = 0;
      this.#opponents.forEach((_, world) => this.#draw(world));
    }
    const batches: number[][] = [];
    for (let row = 0; row < observations.size; row++) {
      const opponent = this.#opponents[Math.floor(row / this.#maxAgents)];
      if (observations.acting![row]) (batches[opponent - LATEST] ??= []).push(row);
    }
    batches.forEach((rows, i) => this.#act(pool.snapshots[i + LATEST], observations, rows));
    return this.#actions;
  };

  settle(world: number, lead: number): void {
    const { pool } = this.#setup;
    const snapshot = pool.snapshots[this.#opponents[world]] as Snapshot | undefined;
    if (snapshot) pool.rate(snapshot, (Math.sign(lead) + 1) / 2);
    if (pool.snapshots.length > 0) this.#draw(world);
  }

  getState(): Serializable {
    const [opponents, memory] = [this.#opponents.slice(), this.#memory.slice()];
    return { opponents, featured: this.#featured, draws: this.#draws, memory } satisfies State;
  }

  setState(state: Serializable): void {
    const { opponents, featured, draws, memory } = Object(state) as State;
    const fits = (given: unknown, own: ArrayLike<number>): boolean =>
      isList(given) && given.length === own.length;
    if (!fits(opponents, this.#opponents) || !fits(memory, this.#memory))
      throw new UsageError("The saved opponents are those of other worlds.");
    this.#opponents.set(opponents);
    this.#memory.set(memory);
    [this.#featured, this.#draws] = [featured, draws];
  }

  #draw(world: number): void {
    const { pool, parts } = this.#setup;
    if (this.#draws++ % this.#opponents.length === 0)
      this.#featured = this.#random.integer(pool.snapshots.length);
    const isLatest = this.#random.uniform() < selfPlaySettings(parts.options.selfPlay).latest;
    this.#opponents[world] = isLatest ? LATEST : this.#featured;
  }

  #act(snapshot: Snapshot | undefined, all: Batch, rows: readonly number[]): void {
    const { parts } = this.#setup;
    const { stateSize, actionSpace } = parts.policy;
    const { preprocessing } = snapshot ?? parts;
    const raw = all.select(rows);
    const depths = all.origin?.depths && selectRows(all.origin.depths, all.size, rows);
    const observations =
      preprocessing.isOwn && preprocessing.normalizer!.options.normObs
        ? preprocessing.normalize(raw, new Batch(preprocessing.outputSpace, raw.size), depths)
        : raw;
    const state = stateSize > 0 ? selectRows(this.#memory, all.size, rows) : null;
    rows.forEach(
      (row, i) => all.episodeStarts![row] && state?.fill(0, i * stateSize, (i + 1) * stateSize),
    );
    const actions = new Batch(actionSpace, rows.length);
    const query = { observations, masks: raw.actionMasks, state };
    this.#noise.reset();
    chooseActions(this.#setup.actorFor(snapshot), query, this.#noise, actions);
    rows.forEach((row, i) => {
      this.#actions.copyRow(row, actions, i);
      if (state) copyRow(this.#memory, row, state, i, stateSize);
    });
  }
}
