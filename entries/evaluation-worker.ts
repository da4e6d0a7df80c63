import type { EvaluationJob } from "../callbacks/evaluation/background-evaluator.js";
import { evaluatePolicy } from "../callbacks/evaluation/evaluate-policy.js";
import type { EvaluationResult } from "../callbacks/evaluation/evaluate-policy.js";
import { inheritTsx } from "../host/workers/inherit-tsx.js";
import { markAsEnvWorker } from "../host/workers/worker-mark.js";
import { loadModel } from "../lib/algorithms/index.js";

markAsEnvWorker();
await inheritTsx();

/** What EvalCallback's background thread runs for each evaluation. */
export default async function evaluate(job: EvaluationJob): Promise<EvaluationResult> {
  const model = await loadModel(job.model);
  try {
    return await evaluatePolicy(model, job.env, job.options);
  } finally {
    model.dispose();
  }
}
