import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { OptionError, inspect, isRecord, messageOf } from "../../core/index.js";

const MAX_BYTES = 2 ** 16;
/** A run's own config.json spells everything out, so it may be far longer than what it came from. */
const MAX_JSON_BYTES = 2 ** 24;
const PATHS = ["env", "policy", "from", "module", "tensorboardLog", "logDir", "prices"];
const FAULTS: Record<string, string | undefined> = {
  ENOENT: "there is no such file.",
  EISDIR:
    "it is a folder. Give a file in it, such as a run's config.json or a study's best_config.json.",
};

/** Reads names and their values from a YAML or JSON file, as `--config` does. */
export async function readConfigFile(
  path: string | URL,
): Promise<Readonly<Record<string, unknown>>> {
  const { legacyHookDecode } = await import("@exodus/bytes/encoding-lite.js");
  const { parse } = await import("yaml");
  try {
    const bytes = await buffer(createReadStream(path, { end: MAX_JSON_BYTES }));
    const text = legacyHookDecode(bytes);
    if (/^```/m.test(text)) throw new Error("it has a Markdown fence. Remove the lines with ```.");
    // YAML's grammar includes JSON's.
    const settings: unknown =
      bytes.length > MAX_BYTES
        ? parseLarge(text)
        : (parse(asStrictYaml(text), { merge: true, logLevel: "error" }) ?? {});
    if (!isRecord(settings)) {
      throw new Error(
        `it holds ${inspect(settings)} but needs names with values, as in "nSteps: 256".`,
      );
    }
    // This also refuses an alias to its own anchor, which would make the settings endless.
    JSON.stringify(settings, (name, value) => checkText(name, checkYamlName(text, name, value)));
    return settings;
  } catch (cause) {
    const reason =
      FAULTS[(cause as NodeJS.ErrnoException).code ?? ""] ?? messageOf(cause).trimEnd();
    throw new OptionError(`Cannot read the config ${String(path)}: ${reason}`, { cause });
  }
}

function parseLarge(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(
      `it is over the limit of ${MAX_BYTES / 2 ** 10} KiB. Strict JSON may have ${MAX_JSON_BYTES / 2 ** 20} MiB.`,
    );
  }
}

/** Evens out what people and Python take for YAML, and its parser does not. Lines keep their numbers. */
function asStrictYaml(text: string): string {
  return (
    text
      .replace(/\r\n?/g, "\n")
      // Text that is copied from a web page has these for its spaces.
      .replace(/(?<=^|:)[ \u00a0]+/gm, (spaces) => " ".repeat(spaces.length))
      // JSON as editors allow it has such comments.
      .replace(/^([ \t]*)\/\//gm, "$1#")
      // In Python a quoted value may go on at any indentation, and the zoo's files rely on that.
      .replace(/^( {0,64})\w+: +"[^"\\]*"/gm, (pair, indent: string) =>
        pair.replaceAll("\n", `\n${indent} `),
      )
  );
}

/** YAML reads `{size:3}` as the name "size:3" with no value, which an env would ignore. */
export function checkYamlName(source: string, name: string, value: unknown): unknown {
  if (value !== null || !/[:=]/.test(name) || source.includes(JSON.stringify(name))) return value;
  throw new OptionError(
    `${inspect(name)} has no value. Write a colon and a space, as in { ${name.replace(/ *[:=] */, ": ")} }.`,
  );
}

/** Refuses text that has silently become another than the one typed. */
function checkText(name: string, value: unknown): unknown {
  if (typeof value !== "string") return value;
  if (value.includes("\ufffd")) {
    throw new Error(`its ${name} has letters that are not UTF-8. Save the file as UTF-8.`);
  }
  if (PATHS.includes(name) && /\p{Cc}/u.test(value.trimEnd())) {
    throw new Error(
      `its ${name} is ${inspect(value)}, since a backslash in double quotes begins an escape. ` +
        `Write the path with / or with \\\\.`,
    );
  }
  return value;
}
