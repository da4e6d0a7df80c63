import { Batch, OptionError, copyRow, type Discrete, type Random } from "../../../core/index.js";
import { checkSearchable } from "../../../core/search/search.js";
import { readAll, type Slot, type tf } from "../../../compiler/index.js";
import { PolicyInputs, observationBytes } from "../../acting/input-slots.js";
import { inGib, machineMemory } from "../../buffers/machine-memory.js";
import { equalWeights } from "../../learner/row-weights.js";
import type { Evidence } from "../../training/divergence.js";
import { NO_MORE } from "../data-source.js";
import type { BatchReader, DataSource, Feed, Rows } from "../data-source.js";
import { searchOptions } from "./options.js";
import type { PositionBuffer } from "./position-buffer.js";
import { SearchCollector, networkView } from "./search-collector.js";
import type { SearchOptions, SearchSetup } from "./search-collector.js";
import { checkWorld } from "../../../core/search/world.js";
import { worldsOf } from "../../../vec-env/multi-agent/multi-agent-vec-env.js";
import { hasOpponent } from "../../../vec-env/multi-agent/opponents.js";
import type { VecEnv } from "../../../vec-env/vec-env.js";
import { wrappingOf } from "../../../vec-env/wrappers/vec/preprocessing-chain.js";
import type { ModelOptions } from "../../model/model-options.js";

const OWNER = "AlphaZero";

/** Positions from recent games, each as the player to move saw it. */
export interface SearchBatch extends Rows {
  /** `[rows, actions]`: the policy that the search made of the network's. */
  readonly policies: tf.Tensor;
  /** `[rows]`: the λ-return of the searches' values and the game's rewards. */
  readonly returns: tf.Tensor;
}

/**
 * Games of two players who take turns, in which each move comes from a Gumbel search. It takes
 * `searchOptions`, and a network with a policy and a value, such as `actorCritic`.
 */
export function searchedGames(): DataSource<SearchFeed, "plain"> {
  return {
    kind: "plain",
    takesManyAgents: true,
    needs: { bundle: "searchOptions", options: Object.keys(searchOptions) },
    logInterval: ({ trainFreq }: SearchOptions) => Math.ceil(4096 / trainFreq),
    check(options: SearchOptions & ModelOptions, { policy, preprocessing, nEnvs, env }) {
      const { bufferSize, simulations } = options;
      checkWorlds(env);
      checkSearchable(OWNER, policy, preprocessing);
      if (options.selfPlay) {
        throw new OptionError(`${OWNER} always plays its latest self. Leave out selfPlay.`);
      }
      const { n } = policy.actionSpace as Discrete;
      const bytes =
        bufferSize * (observationBytes(policy) + 5 * n + 12) + nEnvs * simulations * n * 20;
      if (bytes <= machineMemory()) return;
      throw new OptionError(
        `${bufferSize} positions and trees of ${simulations} simulations take ${inGib(bytes)}, but ` +
          `the machine has ${inGib(machineMemory())}. Lower bufferSize or simulations.`,
      );
    },
    open: (setup: SearchSetup) => new SearchFeed(setup),
  };
}

function checkWorlds(env: VecEnv): void {
  const seats = worldsOf(env);
  if (!seats || seats.roles.length > 0) {
    throw new OptionError(
      `${OWNER} needs a game of two players who take turns, without roles: a MultiAgentEnv, as from ` +
        `makeMultiAgentVecEnv("ConnectFour-v0", { nEnvs: 32 }). For any other env, use PPO2.`,
    );
  }
  if (hasOpponent(env)) {
    throw new OptionError(
      `${OWNER} plays both sides, but was given worlds that have an opponent. Leave out opponent, ` +
        `or use PPO2 to learn against it.`,
    );
  }
  if (seats.worlds.length === 0) {
    throw new OptionError(
      `${OWNER} steps each world many times for a move, so the worlds must be on this thread. ` +
        `Make them without the option vecEnv.`,
    );
  }
  for (const world of seats.worlds) checkWorld(OWNER, world);
  const [wrapper] = wrappingOf(env);
  if (!wrapper) return;
  throw new OptionError(
    `${OWNER} searches the bare worlds, and so would miss what ${wrapper.name} changes. Move that into the world.`,
  );
}

export class SearchFeed implements Feed<SearchBatch> {
  readonly collector: SearchCollector;
  readonly replay: PositionBuffer;
  readonly layouts: readonly BatchReader<SearchBatch>[];
  count = 0;
  readonly #setup: SearchSetup;
  readonly #random: Random;
  readonly #drawn: Batch;
  readonly #view: () => Batch;
  readonly #inputs: PolicyInputs;
  readonly #targets: Readonly<Record<"policies" | "returns", Slot<"float32">>>;
  #steps = 0;

  constructor(setup: SearchSetup) {
    const { engine, policy, preprocessing } = setup;
    const { batchSize } = setup.options();
    const { n } = policy.actionSpace as Discrete;
    this.#setup = setup;
    this.#random = setup.random.get("minibatches");
    this.collector = new SearchCollector(setup);
    this.replay = this.collector.buffer;
    this.#drawn = new Batch(preprocessing!.rawSpace, batchSize);
    this.#drawn.actionMasks = new Uint8Array(batchSize * n);
    this.#view = networkView(preprocessing!, this.#drawn);
    const inputs = (this.#inputs = new PolicyInputs(engine, policy, batchSize, true));
    this.#targets = { policies: engine.slot([batchSize, n]), returns: engine.slot([batchSize]) };
    const slots = { input: inputs.slots, ...this.#targets };
    this.layouts = [(access) => ({ ...readAll(access, slots), weights: equalWeights(batchSize) })];
  }

  get evidence(): Evidence {
    return { rewards: this.replay.returns, observations: this.#drawn.columns };
  }

  begin(): boolean {
    const { replayRatio, batchSize } = this.#setup.options();
    this.count = 0;
    this.#steps = Math.ceil((this.collector.finished * replayRatio) / batchSize);
    return this.replay.size > 0;
  }

  next(): number {
    if (this.count === this.#steps) return NO_MORE;
    this.count++;
    const { replay } = this;
    const { policies, returns } = this.#targets;
    const drawn = this.#drawn;
    const n = policies.shape[1];
    const { valueUnit } = this.#setup.preprocessing!;
    for (let row = 0; row < drawn.size; row++) {
      const from = this.#random.integer(replay.size);
      drawn.copyRow(row, replay.positions, from);
      copyRow(drawn.actionMasks!, row, replay.positions.actionMasks!, from, n);
      copyRow(policies.data, row, replay.policies, from, n);
      returns.data[row] = replay.returns[from] / valueUnit;
    }
    this.#inputs.write(this.#view(), drawn.actionMasks, 0, drawn.size);
    policies.upload();
    returns.upload();
    return 0;
  }
}
