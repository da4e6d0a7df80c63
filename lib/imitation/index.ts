export type { ColumnNames, CsvColumns, DatasetCsvOptions } from "./csv/csv-options.js";
export type { Episode } from "./dataset/given-episodes.js";
export type { RecordedTransition, TransitionOptions } from "./dataset/transitions.js";
export { ExpertDataset, type DatasetLoadOptions, type EpisodeSummary } from "./expert-dataset.js";
export type { OfflineOptions, OfflineProgress, OfflineResult } from "./learn-offline.js";
export type { PretrainEpoch, PretrainOptions, PretrainResult } from "./pretrain-options.js";
export {
  recordExpert,
  type ExpertContext,
  type ExpertFunction,
  type RecordExpertOptions,
} from "./record-expert.js";
