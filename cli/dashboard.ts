import { fork } from "node:child_process";
import { once } from "node:events";
import { setPriority } from "node:os";
import { messageOf } from "../core/index.js";
import { Dashboard } from "../viewing/dashboard/dashboard.js";
import { FrameViewer } from "../viewing/frame-viewer.js";
import { PageServer } from "../viewing/page-server.js";
import type { Grouping } from "../viewing/plot/group-runs.js";
import { interruptibly } from "./interrupts.js";
import type { PlayingFlags } from "./playing-command.js";

export type DashboardFlags = PlayingFlags & { port?: number; group: Grouping };

/** A model stops playing when no page has asked for a frame for this long. */
const UNWATCHED_MS = 2000;

/** `steady-rl ui`. */
export async function serveDashboard(paths: string[], flags: DashboardFlags): Promise<void> {
  const dashboard = new Dashboard(paths, flags.group);
  let playing: { folder: string; stop: AbortController; done: Promise<void> } | undefined;
  let watchedAt = 0;

  const play = async (folder: string, signal: AbortSignal): Promise<void> => {
    await playing?.done;
    const { playLatest } = await import("./latest-model.js");
    const viewer = async (): Promise<FrameViewer> => new FrameViewer(server);
    await playLatest(folder, flags, viewer, { signal, say: () => {} }).catch((error) =>
      server.show(undefined, messageOf(error)),
    );
  };
  const onWatch = (folder: string): void => {
    watchedAt = performance.now();
    const isPlaying = playing?.folder === folder && !playing.stop.signal.aborted;
    if (isPlaying || !dashboard.models.includes(folder)) return;
    playing?.stop.abort();
    const stop = new AbortController();
    playing = { folder, stop, done: play(folder, stop.signal) };
  };
  const server = await PageServer.open(
    { report: (span) => dashboard.report(span), onWatch },
    flags.port,
  );

  // The timer also keeps the program running, which the server does not.
  const timer = setInterval(() => {
    if (!server.wantsFrame && performance.now() - watchedAt > UNWATCHED_MS) playing?.stop.abort();
  }, UNWATCHED_MS / 2);
  await interruptibly(async (signal) => {
    process.stdout.write(`The dashboard is at ${server.url}\n`);
    // The second comes if `train --ui` started this process, and has ended.
    await Promise.race([once(signal, "abort"), once(process, "disconnect")]);
  });
  clearInterval(timer);
  playing?.stop.abort();
  await Promise.all([playing?.done, server.close()]);
  process.disconnect?.();
}

/**
 * The dashboard of `train --ui`, in a process of its own, so that neither reading nor playing can
 * slow or disturb training. The function that it returns keeps this process until that one ends.
 */
export function startDashboard(args: string[]): () => void {
  const child = fork(process.argv[1], ["ui", ...args], { stdio: ["ignore", 1, 2, "ipc"] });
  child.once("spawn", () => setPriority(child.pid!, 10));
  child.unref();
  child.channel!.unref();
  return () => child.ref();
}
