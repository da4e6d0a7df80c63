export { BaseCallback, CallbackList, type Callback, type HookResult } from "./callback.js";
export type * from "./events.js";
export type { LogRow, LogValue, LogWriter, Recordable } from "./logging/log-value.js";
export { Logger } from "./logging/logger.js";
export type { LearnOptions } from "./session.js";
export { PinoWriter } from "./logging/writers/pino-writer.js";
