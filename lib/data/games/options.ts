import { integer, number, schedule } from "../../../core/options/index.js";
import { MAX_SIMULATIONS } from "../../../core/search/search.js";

/** The options of `searchedGames()`. */
export const searchOptions = {
  learningRate: schedule({ description: "The optimizer's step size.", default: 3e-3 }),
  simulations: integer({
    description: "Simulations in the search for each move of training.",
    default: 16,
    minimum: 2,
    maximum: MAX_SIMULATIONS,
  }),
  trainFreq: integer({
    description: "Moves between updates, over all worlds.",
    default: 256,
    minimum: 1,
  }),
  replayRatio: number({
    description: "How many times each position is trained on, on average.",
    default: 4,
    exclusiveMinimum: 0,
    maximum: 1e4,
  }),
  batchSize: integer({ description: "Positions in each gradient step.", default: 256, minimum: 1 }),
  bufferSize: integer({
    description: "How many of the latest positions are kept.",
    default: 60_000,
    minimum: 1,
  }),
  gamma: number({
    description: "The discount for each move. Below 1, a quick win is better than a slow one.",
    default: 0.99,
    exclusiveMinimum: 0,
    maximum: 1,
  }),
  tdLambda: number({
    description: "Moves a value's target from the search's estimate (0) to the game's result (1).",
    default: 0.6,
    minimum: 0,
    maximum: 1,
  }),
  temperature: number({
    description: "Scales the noise that varies the moves of training.",
    default: 3,
    minimum: 0,
    maximum: 1e6,
  }),
  maxGradNorm: number({
    description: "A longer gradient is scaled down to this norm.",
    default: 5,
    exclusiveMinimum: 0,
  }),
};
