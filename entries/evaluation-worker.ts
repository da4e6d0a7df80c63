// What the background thread of an EvalCallback runs.
import type {
  EvaluationJob,
  EvaluatorMethods,
} from "../callbacks/evaluation/background-evaluator.js";
import { evaluatePolicy } from "../callbacks/evaluation/evaluate-policy.js";
import type { EvaluationResult } from "../callbacks/evaluation/evaluate-policy.js";
import { connectToParent } from "../host/workers/parent.js";
import { Rpc } from "../host/workers/rpc.js";
import { markAsEnvWorker } from "../host/workers/worker-mark.js";
import { graphModel } from "../lib/acting/graph-model.js";
import { SavedModel } from "../lib/model/saved-model.js";

markAsEnvWorker();
let previous: Promise<EvaluationResult> | undefined;
new Rpc((await connectToParent()).port, {
  // One at a time, so that only one copy of the model and its env exists.
  evaluate: (job) => (previous = Promise.allSettled([previous]).then(() => evaluate(job))),
} satisfies EvaluatorMethods);

async function evaluate(job: EvaluationJob): Promise<EvaluationResult> {
  const model = graphModel(await SavedModel.read(job.model), job.acting);
  try {
    return await evaluatePolicy(model, job.env, job.options);
  } finally {
    model.dispose();
  }
}
