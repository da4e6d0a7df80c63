// Keeps Node from loading what a program does not use. The source exports it as usual, and here
// each such export becomes a stand-in (host/on-demand.ts), which loads its module when first used.
import { readFileSync } from "node:fs";
import { posix, relative, resolve } from "node:path";
import { exportedNames } from "./exported-names.js";

export const ON_DEMAND = [
  "vec-env/trading/index",
  "trading/index",
  "tuning/index",
  "viewing/index",
  "interop/import/import-sb3",
  "interop/export/export-model",
];

/** The modules that get stand-ins. All others import the real thing. */
const IMPORTERS = ["entries/index", "vec-env/index", "vec-env/envs/trading"];

/** For each public entry, one that loads all at once. Bundlers take it, and so does Jest. */
export const WHOLE = { "entries/whole": "entries/index", "vec-env/whole": "vec-env/index" };

const pathOf = (name) => resolve(`build/${name}.js`);
const quoted = (name) => JSON.stringify(pathOf(name));
const nameOf = (path) => relative("build", path).replaceAll("\\", "/").replace(/\.js$/, "");

export const onDemand = {
  name: "on-demand",
  resolveId(id, importer) {
    if (!importer) return nameOf(id) in WHOLE ? resolve(id) : null;
    if (!IMPORTERS.includes(nameOf(importer))) return null;
    const name = posix.join(nameOf(importer), "..", id).replace(/\.js$/, "");
    return ON_DEMAND.includes(name) ? pathOf(`${name}-on-demand`) : null;
  },
  load(path) {
    const name = nameOf(path);
    if (name in WHOLE) return whole(WHOLE[name]);
    return name.endsWith("-on-demand") ? standIns(name.replace(/-on-demand$/, "")) : null;
  },
  // Loaders such as tsx turn a required .js file into CommonJS, and so would load the whole library
  // a second time. They leave a file with no extension to Node.
  generateBundle() {
    for (const fileName of ON_DEMAND) {
      const source = `export * from "./${posix.basename(fileName)}.js";\n`;
      this.emitFile({ type: "asset", fileName, source });
    }
  },
};

function standIns(module) {
  const lines = exportedNames(readFileSync(pathOf(module), "utf8")).map(
    (name) => `export const ${name} = onDemand("#dist/${module}", "${name}");`,
  );
  return `import { onDemand } from ${quoted("host/on-demand")};\n${lines.join("\n")}`;
}

function whole(entry) {
  const lines = ON_DEMAND.filter((name) => entry === "entries/index" || /^vec-env/.test(name)).map(
    (name, i) =>
      `import * as module${i} from ${quoted(name)};\npreloaded.set("#dist/${name}", module${i});`,
  );
  return `import { preloaded } from ${quoted("host/on-demand")};
export * from ${quoted(entry)};\n${lines.join("\n")}`;
}
