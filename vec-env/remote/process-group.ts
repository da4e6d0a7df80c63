/** The descriptors that a child gets beside the standard three, which stay free for its envs. */
export const CHANNEL_FD = 3;
/** Closes when the parent dies, however it dies. */
export const LIFELINE_FD = 4;

/**
 * A child leads a process group of its own, where the system has them. That keeps the terminal's
 * Ctrl-C from it, so that the parent can still save, and lets us end whatever it has started.
 */
export const OWN_GROUP = process.platform !== "win32";

/** Kills a child and all that it has started, if any of that is left. */
export function killGroup(pid: number): void {
  try {
    process.kill(OWN_GROUP ? -pid : pid, "SIGKILL");
  } catch {
    // They have all ended.
  }
}
