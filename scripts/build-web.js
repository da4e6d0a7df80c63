// Writes dist/web/, which bundlers take for a browser: the modules of build/ that the entries reach.
// They stay apart, so that a bundler can leave out those that a program does not use.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { posix } from "node:path";
import { build } from "rolldown";
import { exportedNames } from "./exported-names.js";

const FILES = "To keep a model, use model.serialize(), and load those bytes.";

/**
 * The modules that need Node, with the words that their exports throw in its absence. So does each
 * module that imports Node. The first line that matches counts.
 */
const NEEDS_NODE = [
  [
    /^callbacks\/logging\/writers\/(tensorboard|text-files)-/,
    "Writing logs to files",
    "Give learn() logWriters of your own.",
  ],
  [/^callbacks\/progress-bar/, "The progress bar", "Draw your own from a callback."],
  [/^host\/files\/(config-file|atomic-write)/, "Using a file", FILES],
  [/^vec-env\/remote\/gym\//, "A Python env"],
  [/^vec-env\/remote\/(?!worker-vec-envs)/, "Running envs in workers", 'Use vecEnv: "dummy".'],
  [/^lib\/actors\/local\//, "Training with actors", "Use PPO2 or A2C."],
  [/^compiler\/(engines\/native\/(?!find-native)|targets\/x86\/)/, "The native engine"],
  [
    /^compiler\/engines\/(wasm\/blas\/library|tfjs\/native-backend|webgpu\/dawn)/,
    "A native library",
  ],
  [/^lib\/imitation\/(files\/(read|write)-dataset|csv\/read-csv)/, "Reading or writing a dataset"],
  [/^distributed\//, "Redis"],
  [/^tuning\/(tune|study\/study-file)\.js/, "Tuning"],
  [
    /^viewing\/(frame-viewer|page-server|watch-agent)/,
    "The viewer",
    "Draw env.render() on a canvas.",
  ],
];
const ELSE = ["Using a file, a module's path or a worker", FILES];

export async function buildWeb(entries) {
  mkdirSync("dist/web");
  const manifest = { type: "module", sideEffects: ["./compiler/tensorflow-core.js"] };
  writeFileSync("dist/web/package.json", JSON.stringify(manifest));
  await writeModules(entries);
}

/** Writes these modules and all that they import. */
async function writeModules(entries) {
  const files = new Set(entries);
  for (const file of files) {
    const code = await withWorkerInline(webVariantOf(file));
    for (const [, path] of code.matchAll(/(?:\bfrom|^import) "(\.[^"]+\.js)"/gm)) {
      const imported = posix.join(file, "..", path);
      if (existsSync(`build/${imported}`)) files.add(imported);
    }
    mkdirSync(posix.dirname(`dist/web/${file}`), { recursive: true });
    writeFileSync(`dist/web/${file}`, code);
  }
}

/** The text "#inline/….js" becomes the code of that module, as one script. */
async function withWorkerInline(code) {
  const [text, file] = /"#inline\/(.+?)"/.exec(code) ?? [];
  if (!file) return code;
  await writeModules([file]);
  const { output } = await build({
    input: `dist/web/${file}`,
    output: { format: "iife", minify: true },
    treeshake: { moduleSideEffects: false },
    write: false,
  });
  return code.replace(text, () => JSON.stringify(output[0].code));
}

function webVariantOf(file) {
  const twin = `build/${file.replace(/js$/, "web.js")}`;
  const code = readFileSync(existsSync(twin) ? twin : `build/${file}`, "utf8");
  const [, ...words] = NEEDS_NODE.find(([place]) => place.test(file)) ?? [];
  if (words.length > 0) return standIn(file, code, words);
  if (file.startsWith("host/") && /^(im|ex)port [^;]*"node:/m.test(code))
    return standIn(file, code, ELSE);
  return keepingNames(withStaticImports(withoutLayers(file, code)));
}

/** A bundler then takes only the operations that are called, and the layers only for a user's `tf`. */
function withoutLayers(file, code) {
  const core = `./${posix.relative(posix.dirname(file), "compiler/tensorflow-core.js")}`;
  return code.replace(/^import \{([^}]*)\} from (".*");/gm, (line, list, path) => {
    const names = list.split(",").map((name) => name.trim());
    if (!names.includes("tf")) return line;
    const others = names.filter((name) => name && name !== "tf");
    const rest = others.length > 0 ? `\nimport { ${others.join(", ")} } from ${path};` : "";
    return `import * as tf from "${core}";${rest}`;
  });
}

/** Checkpoints and messages hold the names of classes, which a user's minifier would change. */
function keepingNames(code) {
  return code.replace(/^(?:export )?class (\w+).* \{$/gm, '$&\n    static name = "$1";');
}

/** esbuild keeps all that an `import()` reaches, used or not, and may then fail to run some of it. */
function withStaticImports(code) {
  const imports = [];
  const body = code.replace(/\bimport\(("\.[^"]+")\)/g, (_, path) => {
    const name = `imported${imports.length}`;
    imports.push(`import * as ${name} from ${path};\n`);
    return `Promise.resolve(${name})`;
  });
  return body + imports.join("");
}

function standIn(file, code, [what, advice = ""]) {
  const message = `${what} needs Node, and this is steady-rl's build for browsers. ${advice}`;
  return `import { unavailable } from "./${posix.relative(posix.dirname(file), "host/unavailable.js")}";
const absent = unavailable(${JSON.stringify(message.trim())});
export { ${exportedNames(code)
    .map((name) => `absent as ${name}`)
    .join(", ")} };\n`;
}
