import { Command, InvalidArgumentError, Option } from "commander";
import type { PlotOptions } from "../../viewing/plot/plot-page.js";

export function plotCommand(): Command {
  return new Command("plot")
    .description("draw learning curves, as one HTML page or SVG picture")
    .argument("<runs...>", "Folders that hold runs, or progress.csv files.")
    .option("--out <file>", "The .html or .svg file to write.", plotPath, "curves.html")
    .option("--title <text>", "The page's heading.", "Learning curves")
    .option("--keys <a,b>", "What to draw. By default, all that was logged.", commaList)
    .addOption(groupFlag())
    .action(plot);
}

export function groupFlag(): Option {
  return new Option(
    "--group <runs>",
    "Averages runs that differ only in seed, those of one name, all or none.",
  )
    .choices(["seeds", "names", "all", "none"])
    .default("seeds");
}

async function plot(
  paths: string[],
  { out, ...options }: PlotOptions & { out: string },
): Promise<void> {
  const { plotRuns } = await import("../../viewing/plot/plot-page.js");
  const count = await plotRuns(paths, out, options, (line) =>
    process.stderr.write(`note: ${line}\n`),
  );
  process.stdout.write(`Wrote ${out}, of ${count} ${count > 1 ? "runs" : "run"}.\n`);
}

/** The ending also keeps a slip of the hand from overwriting a log. */
function plotPath(path: string): string {
  if (/\.(html?|svg)$/i.test(path)) return path;
  throw new InvalidArgumentError("It must end in .html or .svg.");
}

function commaList(text: string): string[] {
  return text.split(",").map((item) => item.trim());
}
