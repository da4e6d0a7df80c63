import { Command, InvalidArgumentError, Option } from "commander";
import type { PlotOptions } from "../../viewing/plot/plot-page.js";

export function plotCommand(): Command {
  return new Command("plot")
    .description("draw learning curves, as one HTML page or SVG picture")
    .argument("<runs...>", "Folders that hold runs, or progress.csv files.")
    .option("--out <file>", "The .html or .svg file to write.", plotPath, "curves.html")
    .option("--title <text>", "The page's heading.", "Learning curves")
    .option("--keys <a,b>", "What to draw. By default, all that was logged.", commaList)
    .addOption(
      new Option(
        "--group <runs>",
        "Averages runs that differ only in seed, those of one name, all or none.",
      )
        .choices(["seeds", "names", "all", "none"])
        .default("seeds"),
    )
    .action(plot);
}

async function plot(
  paths: string[],
  { out, ...options }: PlotOptions & { out: string },
): Promise<void> {
  const { writeAtomically } = await import("../../host/files/atomic-write.js");
  const { plotPage, plotPicture } = await import("../../viewing/plot/plot-page.js");
  const { readRuns } = await import("../../viewing/plot/read-runs.js");
  const { doubtsAbout } = await import("../../viewing/plot/group-runs.js");
  const { printable } = await import("../../viewing/html.js");
  const { cannotWrite } = await import("../../host/files/cannot-write.js");
  const note = (line: string): void => void process.stderr.write(`note: ${printable(line)}\n`);
  const runs = await readRuns(paths, note);
  if (options.group === "seeds") doubtsAbout(runs).forEach(note);
  const text = (/\.svg$/i.test(out) ? plotPicture : plotPage)(runs, options);
  await writeAtomically(out, () => text).catch((error: unknown) => {
    throw cannotWrite(out, error);
  });
  process.stdout.write(`Wrote ${out}, of ${runs.length} ${runs.length > 1 ? "runs" : "run"}.\n`);
}

/** The ending also keeps a slip of the hand from overwriting a log. */
function plotPath(path: string): string {
  if (/\.(html?|svg)$/i.test(path)) return path;
  throw new InvalidArgumentError("It must end in .html or .svg.");
}

function commaList(text: string): string[] {
  return text.split(",").map((item) => item.trim());
}
