import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { parse } from "yaml";
import { messageOf, OptionError } from "../../core/errors.js";
import { inspect } from "../../core/inspect.js";
import { isRecord } from "../options/resolve.js";

const MAX_BYTES = 2 ** 16;

/** Reads settings from a YAML or JSON file. */
export async function readConfigFile(path: string): Promise<Readonly<Record<string, unknown>>> {
  try {
    const bytes = await buffer(createReadStream(path, { end: MAX_BYTES }));
    if (bytes.length > MAX_BYTES)
      throw new Error(`it is over the limit of ${MAX_BYTES / 1024} KiB.`);
    // YAML's grammar includes JSON's.
    const settings: unknown =
      parse(legacyHookDecode(bytes), { merge: true, logLevel: "error" }) ?? {};
    if (!isRecord(settings)) {
      throw new Error(
        `it holds ${inspect(settings)} but needs names with values, as in "nSteps: 256".`,
      );
    }
    // Refuses an alias to its own anchor, which would make the settings endless.
    JSON.stringify(settings);
    return settings;
  } catch (cause) {
    const isMissing = (cause as NodeJS.ErrnoException).code === "ENOENT";
    const reason = isMissing ? "there is no such file." : messageOf(cause).trimEnd();
    throw new OptionError(`Cannot read the config ${path}: ${reason}`, { cause });
  }
}
