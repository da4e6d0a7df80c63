// What the other layers take from core/. public.ts has the part that users see.
export * from "./and-then.js";
export * from "./arrays.js";
export * from "./batch.js";
export * from "./copy-arrays.js";
export * from "./copy-data.js";
export * from "./errors.js";
export * from "./file-format.js";
export * from "./inspect.js";
export * from "./non-finite.js";
export * from "./random.js";
export * from "./schedules.js";
export * from "./serializable.js";
export * from "./spaces/index.js";
export * from "./statistics.js";
