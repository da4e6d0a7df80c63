import { stat } from "node:fs/promises";
import type { Command } from "commander";
import { OptionError } from "../../core/errors.js";
import type { ExportFileOptions } from "../../interop/export/export-model.js";
import { choiceFlag } from "../arguments.js";
import { warn } from "../output.js";
import { modelCommand } from "../playing-command.js";

type ExportFlags = ExportFileOptions & { algo?: string; out?: string };

export function exportCommand(): Command {
  return modelCommand("export")
    .description("write a saved model for a browser, a server or an ONNX runtime")
    .addOption(
      choiceFlag("--format <name>", "Required. web is for steady-rl/runtime.", "web", "onnx"),
    )
    .option(
      "--out <path>",
      "The file to write, or its folder. By default agent.wasm or agent.onnx.",
    )
    .option("--runtime", "web: also writes steady-rl-runtime.js there, for a page with no bundler.")
    .option("--stochastic", "onnx: samples actions in place of taking the best ones.")
    .option("--masked", "onnx: takes an action mask, though the model trained without.")
    .option("--details", "web: keeps the critic. onnx: also outputs probabilities and values.")
    .option("--wrapped", "The agent will play under the wrappers of training, not in the bare env.")
    .action(exportSaved);
}

async function exportSaved(
  path: string,
  { algo, out = ".", ...options }: ExportFlags,
): Promise<void> {
  if (!options.format) {
    throw new OptionError(
      "Say what to write: --format web for a browser or a server, or --format onnx for an ONNX runtime.",
    );
  }
  const { RUNTIME_FILE, exportModel } = await import("../../interop/export/export-model.js");
  const { openRun } = await import("../saved-run.js");
  const { readSetting } = await import("../training/settings.js");
  const { file: saved, model, run } = await openRun(path, algo);
  const listed = readSetting("wrappers", run?.wrappers);
  const nameOf = (wrapper: (typeof listed)[number]): string =>
    typeof wrapper === "string" ? wrapper : (wrapper as { name: string }).name;
  const knowsBounds = model.playing.wrapping?.() !== undefined;
  const rescales = listed.map(nameOf).includes("RescaleAction");
  if (rescales && run?.env && !knowsBounds && !options.wrapped) {
    throw new OptionError(
      `${saved} trained under RescaleAction, but is too old to hold the env's own bounds. Add ` +
        `--wrapped and rescale its actions where it plays, or load it with its env and save it again.`,
    );
  }
  const repeated = knowsBounds ? ["RescaleAction", "ClipAction"] : ["ClipAction"];
  const wrappers = options.wrapped ? [] : listed.filter((one) => !repeated.includes(nameOf(one)));
  const file = await exportModel(model, out, options);
  const kilobytes = Math.ceil((await stat(file)).size / 1000);
  const beside = "runtime" in options ? `, and ${RUNTIME_FILE} beside it` : "";
  process.stdout.write(`Wrote ${file}, of ${kilobytes} KB${beside}.\n`);
  if (wrappers.length === 0) return;
  warn(
    `the run's env had wrappers, which are not in the file: ${JSON.stringify(wrappers)}. ` +
      `The agent takes observations and gives actions as the wrapped env does, so apply them too.`,
  );
}
