import { FormatError, damaged, messageOf } from "../../core/index.js";
import { withBytes } from "../files/byte-source.js";
import { existsSync, join, resolve, stat } from "../node.js";
import { ZipReader } from "./read-zip.js";

/** Opens a model's file or bytes for as long as `use` runs. `reasonFor` explains its errors. */
export async function openModelZip<Result>(
  source: string | Uint8Array,
  use: (zip: ZipReader) => Promise<Result>,
): Promise<Result> {
  if (typeof source === "string") await checkIsFile(source);
  return ZipReader.open(source, use).catch(async (error: unknown) => {
    throw (await describeExport(source)) ?? error;
  });
}

/** Knows the files of `exportModel` by their first bytes, which for ONNX name the producer. */
async function describeExport(source: string | Uint8Array): Promise<FormatError | undefined> {
  const head = String.fromCharCode(...(await withBytes(source, (bytes) => bytes.read(0, 16))));
  const notAModel = (kind: string, player: string): FormatError =>
    new FormatError(
      `it is ${kind} export, not a saved model. Play it with ${player}, or give the zip that it ` +
        `was exported from.`,
    );
  if (head.startsWith("\0asm")) return notAModel("a web", 'loadAgent from "steady-rl/runtime"');
  if (head.startsWith("\x12\x09steady-rl", 2)) return notAModel("an ONNX", "an ONNX runtime");
  return undefined;
}

async function checkIsFile(path: string): Promise<void> {
  const stats = await stat(path).catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ENOENT"
      ? new FormatError(
          `there is no file at ${resolve(path)}.${suggestModelIn(path.replace(/\.zip$/, ""))}`,
        )
      : error;
  });
  if (!stats.isFile()) {
    throw new FormatError(
      `it is not a file.${suggestModelIn(path) || " Give the path of a model's zip."}`,
    );
  }
  if (stats.size === 0) throw new FormatError("the file is empty.");
}

/** The command line takes a run's folder for its model, so a program may be given one too. */
function suggestModelIn(folder: string): string {
  const model = ["model.zip", "best_model.zip"].map((name) => join(folder, name)).find(existsSync);
  return model ? ` Did you mean ${model}?` : "";
}

export function reasonFor(error: unknown): string {
  const message = messageOf(error);
  if (error instanceof FormatError || (error as NodeJS.ErrnoException).syscall) return message;
  return damaged(message).message;
}
