export { FrameViewer, type FrameViewerOptions } from "./frame-viewer.js";
export type { Playback, PlayFramesOptions } from "./play-frames.js";
export { recordAgent } from "./record-agent.js";
export { watchAgent, type WatchOptions } from "./watch-agent.js";
