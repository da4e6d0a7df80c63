import { actionSize } from "../../core/acting/env-actions.js";
import { slotDtype } from "../../core/acting/observation-fit.js";
import { custom } from "../../core/options/index.js";
import type { Preprocessing } from "../../core/transforms/preprocessing.js";
import { DatasetError } from "../../core/index.js";
import type { SlotAccess, tf } from "../../compiler/index.js";
import { uploadAll } from "../../compiler/transfer.js";
import type { Rows } from "../data/data-source.js";
import type { RolloutFeed } from "../data/rollout/rollout.js";
import { withMeanOne } from "../learner/row-weights.js";
import type { ProgramSetup } from "../learner/step.js";
import { Demonstrations, gatherRows } from "./cloning/demonstrations.js";
import { ExpertDataset } from "./expert-dataset.js";

/** A dataset, or the path of its `.npz` or `.csv` file. */
export type DatasetSource = ExpertDataset | string | URL;

/** An option that takes an `ExpertDataset`, or the path of its file. */
export const datasetOption = custom<DatasetSource | null>({
  description: "The episodes to imitate. They are not saved with the model.",
  default: null,
  title: "an ExpertDataset, or the path of its .npz or .csv file",
  accepts: (value) =>
    value instanceof ExpertDataset ||
    value instanceof URL ||
    (typeof value === "string" && !!value),
  isUnsaved: true,
});

/** An expert's steps, as the model's networks would see them now. */
export interface ExpertBatches {
  /** Await it in each update, before any `draw`. A file is read only once. */
  open(source: DatasetSource): Promise<ExpertDataset>;
  /** Picks new steps at random, among those that count. */
  draw(): void;
  /** Inside a step: what was drawn last. */
  read(step: SlotAccess): Rows & { readonly actions: tf.Tensor };
}

/** For an update on `rollout()` that learns from a dataset too, `rows` of its steps at a time. */
export function expertBatches(
  setup: Pick<ProgramSetup, "policy" | "slot" | "random"> & { readonly data: RolloutFeed },
  rows: number,
): ExpertBatches {
  const { policy, slot } = setup;
  const owner = setup.data.owner!;
  const random = setup.random("expert samples");
  const observations = policy.observationSpace.leaves.map(({ space }) =>
    slot([rows, space.size], slotDtype(space)),
  );
  const [actions, weights] = [slot([rows, actionSize(policy.actionSpace)]), slot([rows])];
  const slots = [...observations, actions, weights];
  const drawn = new Int32Array(rows);
  let opened: { source: DatasetSource; dataset: ExpertDataset; counted: Int32Array } | undefined;
  let seen: { preprocessing: Preprocessing; data: Demonstrations } | undefined;

  return {
    async open(source) {
      const preprocessing = owner.preprocessing();
      if (source !== opened?.source) {
        const env = { observationSpace: preprocessing.rawSpace, actionSpace: policy.actionSpace };
        const dataset =
          source instanceof ExpertDataset
            ? source
            : /\.csv$/i.test(String(source))
              ? await ExpertDataset.fromCsv(source, { env })
              : await ExpertDataset.load(source);
        opened = { source, dataset, counted: countedSteps(dataset) };
        seen = undefined;
      }
      const { steps } = opened.dataset;
      if (seen?.preprocessing !== preprocessing) {
        const data = new Demonstrations(steps, preprocessing, policy.actionSpace);
        seen = { preprocessing, data };
        owner.noteProvenance(steps.provenance);
      }
      return opened.dataset;
    },
    draw() {
      const [{ counted }, { data }] = [opened!, seen!];
      for (let i = 0; i < rows; i++) drawn[i] = counted[random.integer(counted.length)];
      data.observe(drawn).columns.forEach((column, i) => observations[i].data.set(column));
      gatherRows(data.targets, drawn, actions.data);
      gatherRows(data.steps.weights, drawn, weights.data);
      uploadAll(slots);
    },
    read: ({ read }) => ({
      input: { observations: observations.map((each) => read(each)) },
      actions: read(actions),
      weights: withMeanOne(read(weights)),
    }),
  };
}

function countedSteps({ steps: { weights } }: ExpertDataset): Int32Array {
  const counted = Int32Array.from(weights.keys()).filter((row) => weights[row] > 0);
  if (counted.length > 0) return counted;
  throw new DatasetError("No step of the dataset has an action and a weight above 0 to imitate.");
}
