import { entryPath } from "../../../host/workers/entry-path.js";
import { fork } from "../../../host/node.js";
import { isNode } from "../../../host/platform.js";
import { isInstalled } from "../../optional-packages.js";
import { findGpu } from "./device.js";

/** Only a driver that hangs takes this long. */
const TIMEOUT_MS = 30_000;

let answer: Promise<boolean> | undefined;

/**
 * Whether this machine has a GPU that is not a software one. A child process looks, once, because
 * Dawn prints warnings where it finds no driver, and a broken driver can crash its process.
 */
export async function hasRealGpu(): Promise<boolean> {
  if (!isNode)
    return findGpu().then(
      ({ isSoftware }) => !isSoftware,
      () => false,
    );
  if (!isInstalled("webgpu")) return false;
  const entry = entryPath("#dist/compiler/engines/webgpu/probe-entry.js");
  return (answer ??= new Promise((resolve) => {
    fork(entry, { execArgv: [], stdio: "ignore", timeout: TIMEOUT_MS, killSignal: "SIGKILL" })
      .on("error", () => resolve(false))
      .on("exit", (code) => resolve(code === 0));
  }));
}
