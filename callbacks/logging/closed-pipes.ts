function ignore(): void {}

/** Unheard, the error of a pipe whose reader has gone, as after `| head`, would end the process. */
export function surviveClosedPipe(stream: NodeJS.WriteStream): void {
  if (!stream.listeners("error").includes(ignore)) stream.on("error", ignore);
}
