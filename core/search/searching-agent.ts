import { MaskReader, missingMask } from "../acting/action-masks.js";
import type { Decision, ModelAgent, Turn } from "../acting/agent.js";
import type { Chooser } from "../acting/chooser.js";
import { checkFinite } from "../acting/finite-observations.js";
import type { PlayerSetup } from "../acting/player.js";
import { Batch } from "../batch.js";
import { OptionError } from "../errors.js";
import { ANYTHING, checkOptions, text } from "../options/index.js";
import type { Discrete } from "../spaces/index.js";
import { findMover } from "./mover.js";
import { Search, checkSearchable } from "./search.js";
import { checkWorld } from "./world.js";

const OWNER = "An agent with simulations";
const TURN = { world: ANYTHING, id: text() };

/** What `model.agent({ simulations })` gives. */
export function searchingAgent(
  setup: PlayerSetup,
  chooser: Chooser,
  simulations: number,
  temperature: number,
): ModelAgent {
  checkSearchable(OWNER, setup.policy, setup.preprocessing());
  const judge = setup.actor().judge(1, true);
  if (!judge?.probabilities || !judge.values) {
    throw new OptionError(
      `${OWNER} needs a policy and a critic, as AlphaZero and PPO2 have. A web export of PPO2 ` +
        `keeps its critic with { details: true }, or --details.`,
    );
  }
  const actionSpace = setup.policy.actionSpace as Discrete;
  const observationSpace = setup.preprocessing().rawSpace;
  const search = new Search({ observationSpace, actionSpace, simulations, size: 1 });
  const { positions, trees } = search;
  const masks = positions.actionMasks!;
  const reader = new MaskReader(actionSpace);

  const decide = (given: unknown, mask?: ArrayLike<number>, turn: Turn = {}): Decision<number> => {
    checkOptions("act", turn, TURN);
    const { world } = turn;
    if (!world || given instanceof Batch) {
      throw new OptionError(
        `${OWNER} takes one observation and the world that it searches. Call ` +
          `act(observation, mask, { world }), or leave out simulations.`,
      );
    }
    checkWorld(OWNER, world);
    if (!mask && (world.actionMask || setup.usesMasks()))
      throw missingMask("agent.act(observation, actionMask, { world })");
    if (mask) masks.set(reader.read(mask, 1));
    else masks.fill(1);
    positions.set(0, given);
    checkFinite(positions);
    const { start } = actionSpace;
    const player = turn.id ?? findMover(world, start + masks.indexOf(1), start);

    search.begin(setup.gamma());
    search.add(world, player, temperature, chooser.random);
    try {
      while (search.count > 0) {
        const observations = setup.preprocessing().apply(positions);
        const { probabilities, values } = chooser.judge({ observations, masks, state: null });
        search.advance(probabilities!, values!);
      }
    } finally {
      search.end();
    }
    const [tree] = trees;
    const probabilities = new Float32Array(actionSpace.n);
    const value = tree.improve(probabilities, 0);
    return {
      action: start + tree.choose(),
      probabilities,
      value,
      actionValues: tree.actionValues(),
    };
  };
  const act: typeof decide = (...given) => decide(...given).action as never;
  return { act, decide, reset() {}, simulations } as unknown as ModelAgent;
}
