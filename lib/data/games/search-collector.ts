import { Batch, copyRow } from "../../../core/index.js";
import type { Discrete, Random, Serializable } from "../../../core/index.js";
import { Search } from "../../../core/search/search.js";
import { movesAtOnce, type World } from "../../../core/search/world.js";
import type { Preprocessing } from "../../../core/transforms/preprocessing.js";
import type { Program, Slot } from "../../../compiler/index.js";
import { downloadAll } from "../../../compiler/transfer.js";
import { worldsOf } from "../../../vec-env/multi-agent/multi-agent-vec-env.js";
import type { VecEnv, VecStepResult } from "../../../vec-env/vec-env.js";
import { PolicyInputs } from "../../acting/input-slots.js";
import { takeJudgement } from "../../acting/inspection.js";
import type { ResolvedAll } from "../../model/model-options.js";
import type { SavedState } from "../../storage/saved-state.js";
import { allFinite, divergenceError } from "../../training/divergence.js";
import type { Collector, FeedSetup } from "../data-source.js";
import type { searchOptions } from "./options.js";
import { PositionBuffer } from "./position-buffer.js";

export type SearchOptions = ResolvedAll<typeof searchOptions>;
export type SearchSetup = FeedSetup<SearchOptions>;

/** Searches for a move in every world at once, and keeps what each search found. */
export class SearchCollector implements Collector {
  readonly buffer: PositionBuffer;
  /** The moves of the last whole rollout. */
  finished = 0;
  readonly #setup: SearchSetup;
  readonly #search: Search;
  readonly #random: Random;
  readonly #view: () => Batch;
  readonly #inputs: PolicyInputs;
  readonly #outputs: readonly Slot<"float32">[];
  readonly #program: Program;
  readonly #actions: Batch;
  #worlds: readonly World[] = [];
  /** Raw, with two rows for each world. */
  #observations!: Batch;
  #moves = 0;
  #hasSeenReward = false;

  constructor(setup: SearchSetup) {
    const { engine, policy, parameters, nEnvs } = setup;
    const { simulations, bufferSize } = setup.options();
    const size = nEnvs / 2;
    const actionSpace = policy.actionSpace as Discrete;
    const observationSpace = setup.preprocessing!.rawSpace;
    this.#setup = setup;
    this.#random = setup.random.get("actions");
    this.#search = new Search({ observationSpace, actionSpace, simulations, size });
    this.#view = networkView(setup.preprocessing!, this.#search.positions);
    this.buffer = new PositionBuffer(observationSpace, actionSpace.n, bufferSize, size);
    this.#actions = new Batch(policy.actionSpace, nEnvs);
    this.#inputs = new PolicyInputs(engine, policy, size, true);
    const outputs = {
      probabilities: engine.slot([size, actionSpace.n]),
      values: engine.slot([size]),
    };
    this.#outputs = Object.values(outputs);
    this.#program = engine.compile(
      { flat: parameters.slot, input: this.#inputs.slots },
      outputs,
      ({ flat, input }) => takeJudgement(policy, parameters.unpack(flat), input, true) as never,
    );
  }

  get hasBegun(): boolean {
    return this.#moves > 0;
  }

  get isFull(): boolean {
    return this.#moves >= this.#setup.options().trainFreq;
  }

  observe(observations: Batch, env?: VecEnv): void {
    if (env) this.#worlds = worldsOf(env)!.worlds;
    this.#observations = observations.origin?.raw ?? observations;
  }

  cutEpisodes(): void {
    this.buffer.cut();
  }

  async act(): Promise<Batch> {
    const search = this.#search;
    const { start } = this.#setup.policy.actionSpace as Discrete;
    const { gamma, temperature } = this.#setup.options();
    this.#setup.parameters.refresh();
    search.begin(gamma);
    try {
      this.#worlds.forEach((world, i) => {
        const { id } = this.#observations.agents![this.#moverIn(i)]!;
        this.#copyPosition(i, search.positions, search.add(world, id, temperature, this.#random));
      });
      while (search.count > 0) {
        const wait = this.#judge();
        if (wait) await wait;
        this.#advance();
      }
    } finally {
      search.end();
    }
    const [actions] = this.#actions.columns;
    search.trees.forEach((tree, i) => actions.fill(start + tree.choose(), 2 * i, 2 * i + 2));
    return this.#actions;
  }

  /** A VecEnv holds a reward back until its agent's next turn, so a move's own comes from the tree. */
  store({ observations, rewards, dones }: VecStepResult): void {
    const { buffer } = this;
    const { tdLambda } = this.#setup.options();
    this.#search.trees.forEach((tree, i) => {
      const row = buffer.nextRow;
      this.#copyPosition(i, buffer.positions, row);
      const value = tree.improve(buffer.policies, row);
      const { reward, discount } = tree.outcomeOf(tree.choose());
      const isCut = discount !== 0 && (dones[2 * i] || dones[2 * i + 1]);
      buffer.add(i, value, reward, isCut ? undefined : discount, tdLambda);
    });
    this.#hasSeenReward ||= rewards.some(Boolean);
    this.#moves += this.#worlds.length;
    this.observe(observations);
  }

  finish(): void {
    this.finished = this.#moves;
    this.#moves = 0;
  }

  getState(): Serializable {
    return { moves: this.#moves, hasSeenReward: this.#hasSeenReward };
  }

  setState(saved: SavedState): void {
    this.#moves = saved.count("moves");
    this.#hasSeenReward = saved.flag("hasSeenReward");
  }

  /** The row of the player to move in a world. */
  #moverIn(world: number): number {
    const { acting, agents } = this.#observations;
    const row = 2 * world;
    if (acting![row] && acting![row + 1]) throw movesAtOnce(agents![row]!.id, agents![row + 1]!.id);
    return acting![row] ? row : row + 1;
  }

  #copyPosition(world: number, to: Batch, row: number): void {
    const { n } = this.#setup.policy.actionSpace as Discrete;
    const { actionMasks } = this.#observations;
    const mover = this.#moverIn(world);
    to.copyRow(row, this.#observations, mover);
    if (actionMasks) copyRow(to.actionMasks!, row, actionMasks, mover, n);
    else to.actionMasks!.fill(1, row * n, (row + 1) * n);
  }

  #judge(): Promise<unknown> | undefined {
    const { positions } = this.#search;
    this.#inputs.write(this.#view(), positions.actionMasks, 0, positions.size);
    this.#program.run();
    return downloadAll(this.#outputs);
  }

  #advance(): void {
    const [{ data: probabilities }, { data: values }] = this.#outputs;
    if (!allFinite(probabilities) || !allFinite(values)) {
      const observations = this.#search.positions.columns;
      throw divergenceError("the network's output", { rewards: this.buffer.returns, observations });
    }
    // Until then the network's values are noise, of a size that may dwarf the game's rewards.
    const valueUnit = this.#hasSeenReward ? this.#setup.preprocessing!.valueUnit : 0;
    for (let row = 0; row < values.length; row++) values[row] *= valueUnit;
    this.#search.advance(probabilities, values);
  }
}

/** What gives `raw`, as it is at the time, as the network sees it. */
export function networkView(preprocessing: Preprocessing, raw: Batch): () => Batch {
  if (!preprocessing.normalizer?.options.normObs) return () => raw;
  const out = new Batch(preprocessing.outputSpace, raw.size);
  return () => preprocessing.normalize(raw, out);
}
