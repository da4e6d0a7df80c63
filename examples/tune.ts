// Searches the policy type, gamma, entropy weight and learning rate, one trial per core, and prunes
// poor trials on a validation env. Stop it at any time: run again, it goes on.
import { tune } from "steady-rl";
import { space } from "./tuning/objective.js";

const quick = process.argv.includes("--quick");

const { best, trials } = await tune({
  space,
  objective: {
    module: new URL("./tuning/objective.ts", import.meta.url),
    options: { timesteps: quick ? 256 : 30_000 },
  },
  nTrials: quick ? 2 : 24,
  nWorkers: quick ? 1 : undefined,
  studyDir: quick ? "runs/tune/quick" : "runs/tune/full",
  seed: 0,
  onTrialEnd: ({ number, state, params, value, error }) =>
    console.log(`Trial ${number}, ${params.policy}, ${state}: ${value?.toFixed(0) ?? error}`),
});

const nPruned = trials.filter(({ state }) => state === "pruned").length;
console.log(
  `${nPruned} of ${trials.length} were pruned. The best scored ${best!.value} with`,
  best!.params,
);
