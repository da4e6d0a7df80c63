// What the background thread of an EvalCallback runs.
import type { EvaluationJob } from "../callbacks/evaluation/background-evaluator.js";
import { evaluatePolicy, type EvaluationResult } from "../callbacks/evaluation/evaluate-policy.js";
import { inheritTsx } from "../host/workers/inherit-tsx.js";
import { markAsEnvWorker } from "../host/workers/worker-mark.js";
import { graphModel } from "../lib/acting/graph-model.js";
import { SavedModel } from "../lib/model/saved-model.js";

markAsEnvWorker();
await inheritTsx();

export default async function evaluate(job: EvaluationJob): Promise<EvaluationResult> {
  const model = graphModel(await SavedModel.read(job.model), job.acting);
  try {
    return await evaluatePolicy(model, job.env, job.options);
  } finally {
    model.dispose();
  }
}
