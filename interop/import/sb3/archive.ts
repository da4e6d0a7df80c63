import { isRecord } from "../../../core/serializable.js";
import { Buffer, asBuffer, posix } from "../../../host/node.js";
import {
  FormatError,
  LIMITS,
  MANIFEST_FILE,
  MIB,
  inPart,
  readingPart,
} from "../../../core/file-format.js";
import type { ZipReader } from "../../../host/zip/read-zip.js";
import { readPickle } from "../python/pickle.js";
import { TorchFile } from "../python/torch.js";
import type { Arguments } from "./arguments.js";

const MAX_TORCH_BYTES = 2047 * MIB;

/** Python writes these bare, each at the end of a line, and JSON has no words for them. */
const NON_FINITE = /(?<= )(?:(-?)Infinity|NaN)(?=,?\r?$)/gm;

/** The zip of an SB3 model: its attributes in `data`, and PyTorch files. */
export class Sb3Archive {
  readonly #zip: ZipReader;
  readonly #folder: string;
  readonly #data: Arguments;

  private constructor(zip: ZipReader, folder: string, data: Arguments) {
    this.#zip = zip;
    this.#folder = folder;
    this.#data = data;
  }

  static async read(zip: ZipReader): Promise<Sb3Archive> {
    const folder = findFolder(zip.names);
    const text = asBuffer(await zip.read(posix.join(folder, "data"), LIMITS.jsonBytes)).toString();
    const data: unknown = JSON.parse(
      text.replace(NON_FINITE, (_, sign?: string) =>
        sign === undefined ? "null" : `${sign}1e999`,
      ),
    );
    if (!isRecord(data)) throw new FormatError("its data is not that of a model.");
    return new Sb3Archive(zip, folder, data);
  }

  has(name: string): boolean {
    return Object.hasOwn(this.#data, name);
  }

  /** An attribute of the model. One that JSON could not hold comes as `readPickle` gives it. */
  get(name: string): unknown {
    const value = this.has(name) ? this.#data[name] : undefined;
    const pickled = isRecord(value) && value[":serialized:"];
    if (typeof pickled !== "string") return value;
    return readingPart(name, () => readPickle(Buffer.from(pickled, "base64")));
  }

  /** One of the PyTorch files, such as "policy", if it is there. */
  async torchFile(name: string): Promise<TorchFile | undefined> {
    const path = posix.join(this.#folder, `${name}.pth`);
    if (!this.#zip.names.includes(path)) return undefined;
    const bytes = asBuffer(await this.#zip.read(path, MAX_TORCH_BYTES));
    return TorchFile.read(bytes).catch((error: unknown) => {
      throw inPart(path, error);
    });
  }
}

/** A user who unzips a model and zips it again often puts its files in a folder. */
function findFolder(names: readonly string[]): string {
  const named = (file: string): string[] => names.filter((name) => posix.basename(name) === file);
  const found = named("policy.pth");
  if (found.length === 1) return posix.dirname(found[0]);
  if (found.length > 1) throw new FormatError(`it holds several models: ${found.join(", ")}.`);
  if (named(MANIFEST_FILE).length > 0) {
    throw new FormatError("it is a steady-rl model already. Load it with loadModel(path).");
  }
  throw new FormatError(
    named("parameter_list").length > 0
      ? "it was saved by Stable-Baselines 2, and only Stable-Baselines3's models can be imported."
      : "it has no policy.pth. Give the zip that SB3's model.save() wrote.",
  );
}
