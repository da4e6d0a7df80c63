// The rows for recurrent policies: npm run bench -- lstm lstm-compile
import { availableParallelism } from "node:os";
import { inTurns, runOurs } from "./contestants.js";
import { MODES } from "./workloads.js";

/** The zoo's settings for CartPoleNoVel-v1: actor and critic each have an LSTM and a dense layer. */
const SHAPE = { nEnvs: 8, nSteps: 32, units: 64, nEpochs: 20 };

export const lstmRows = {
  lstm({ peer, modes, repeats, scale }) {
    const job = { ...SHAPE, rollouts: Math.ceil(100 * scale) };
    const threads = [...new Set([1, Math.min(4, availableParallelism())])];
    const results = inTurns(
      repeats,
      ...modes.map(
        (mode) => (seed) => runOurs({ script: "ours-lstm.js", ...job, options: MODES[mode], seed }),
      ),
      ...threads.map(
        (threads) => (seed) => peer?.run({ script: "torch_lstm.py", ...job, threads, seed }),
      ),
    );
    const theirs =
      peer && Math.max(...results.slice(modes.length).map((one) => one.updatesPerSecond));
    return modes.map((mode, i) => ({
      name: `lstm, ${mode}`,
      unit: "updates/s",
      ours: results[i].updatesPerSecond,
      peer: theirs,
      target: 8,
      note: `against PyTorch's updates alone; ours include compiling and collecting; reward ${Math.round(results[i].meanReward)}`,
    }));
  },

  "lstm-compile"({ repeats }) {
    const job = { ...SHAPE, nSteps: 128, nEpochs: 1, rollouts: 1, options: MODES.plain };
    const [ours] = inTurns(repeats, (seed) => runOurs({ script: "ours-lstm.js", ...job, seed }));
    const figures = { ours: ours.compileSeconds, peer: 0.3, lowerIsBetter: true, target: 1 };
    return [
      { name: "lstm-compile", unit: "s", ...figures, note: "128 steps, against a limit of 0.3 s" },
    ];
  },
};
